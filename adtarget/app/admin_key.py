"""The key that always works: ADTARGET_API_KEY, or else one that is kept in the home folder."""

from functools import cached_property
from secrets import token_hex

from filelock import FileLock

from adtarget.app.keys import key_hash
from adtarget.domain.settings import Settings


class AdminKey:
    def __init__(self, settings: Settings) -> None:
        self._given = settings.api_key
        self.path = settings.home / "api-key"

    @cached_property
    def text(self) -> str:
        if self._given:
            return self._given
        with FileLock(self.path.with_suffix(".lock")):
            if not (self.path.exists() and self.path.read_text().strip()):
                self.path.touch(mode=0o600)
                self.path.write_text(token_hex(20) + "\n")
            return self.path.read_text().strip()

    @cached_property
    def hash(self) -> str:
        return key_hash(self.text)
