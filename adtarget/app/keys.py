"""API keys with roles. Only their hashes are stored."""

import secrets
import threading
from collections.abc import Collection
from hashlib import sha256

from adtarget.app.access import READ, WRITE, ApiKey
from adtarget.app.history import History
from adtarget.catalogue import names
from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.authors import AD_SERVER, ADMIN, MERCHANT, ROLES
from adtarget.domain.errors import Absent, Invalid, Problem
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.changes import Change
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.keys import KeyTable, StoredKey

__all__ = ["ADMIN", "AD_SERVER", "MERCHANT", "ROLES", "TOPIC", "ApiKey", "Keys", "key_hash"]

TOPIC = "keys"


def key_hash(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return sha256(key.encode(errors="replace")).hexdigest()


class Keys:
    def __init__(
        self,
        table: KeyTable,
        feed: ChangeFeed,
        catalogue: Catalogue,
        history: History,
        clock: times.Clock,
    ) -> None:
        self._table = table
        self._feed = feed
        self._catalogue = catalogue
        self._history = history
        self._clock = clock
        self.by_hash: dict[str, ApiKey] = {}
        # Without it, a slow reload could finish last and bring a revoked key back.
        self._reloading = threading.Lock()

    def create(
        self,
        by: ApiKey,
        role: str,
        comp: str | None = None,
        name: str | None = None,
        read_only: bool = False,
    ) -> tuple[str, ApiKey]:
        """Returns the secret, which is not stored, and the key."""
        by.require_admin()
        if (role == MERCHANT) != bool(comp):
            raise Invalid("comp", "goes with the role merchant, which needs it")
        if read_only and role != MERCHANT:
            raise Invalid("readOnly", "is only for the role merchant")
        if comp:
            comp = names.merchant_spelling(self._catalogue, comp)
            names.warn_unless_merchant(self._catalogue, comp)
        secret = secrets.token_hex(20)
        stored = StoredKey(key_hash(secret)[:10], role, comp, name, times.iso(self._clock.now()))
        key = _key_of(stored, READ if read_only else WRITE)
        with by.writing():
            self._history.add("key", [Change(key.id, "created", comp, after=key.to_fields())])
        self._table.put(key_hash(secret), stored, key.access)
        self._announce()
        return secret, key

    def all(self, by: ApiKey) -> list[ApiKey]:
        """Oldest first."""
        by.require_admin()
        return sorted(self._stored().values(), key=lambda key: key.created or "")

    def revoke(self, by: ApiKey, key_id: str) -> ApiKey:
        by.require_admin()
        for hashed, key in self._stored().items():
            if key.id == key_id:
                with by.writing():
                    change = Change(key.id, "deleted", key.comp, before=key.to_fields())
                    self._history.add("key", [change])
                self._table.delete(hashed)
                self._announce()
                return key
        raise Absent("key", key_id)

    def id_of(self, id_or_secret: str) -> str:
        for hashed, key in self._stored().items():
            if key.id == id_or_secret or hashed == key_hash(id_or_secret):
                return key.id
        raise Problem("there is no such key; see: adtarget keys list")

    def reload(self) -> None:
        with self._reloading:
            self.by_hash = self._stored()

    def update(self, ids: Collection[str]) -> None:
        self.reload()

    def _stored(self) -> dict[str, ApiKey]:
        return {hashed: _key_of(*row) for hashed, row in self._table.all().items()}

    def _announce(self) -> None:
        sequence = self._feed.publish(TOPIC)
        self.reload()
        wait_for_workers(self._feed, sequence)


def _key_of(stored: StoredKey, access: str) -> ApiKey:
    return ApiKey(stored.id, stored.role, stored.comp, stored.name, stored.created, access)
