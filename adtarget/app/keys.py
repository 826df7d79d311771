"""API keys with roles. Only their hashes are stored."""

import secrets
from collections.abc import Collection
from hashlib import sha256

from adtarget.domain import times
from adtarget.domain.errors import Problem
from adtarget.domain.records import Record
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.feed import ChangeFeed
from adtarget.storage.tables.meta import Meta

TOPIC = "keys"
ROLES = ADMIN, AD_SERVER, MERCHANT = "admin", "ad-server", "merchant"


class ApiKey(Record, omit_defaults=False):
    id: str
    role: str
    comp: str | None = None
    name: str | None = None
    created: str | None = None


def key_hash(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return sha256(key.encode(errors="replace")).hexdigest()


class Keys:
    def __init__(self, meta: Meta, feed: ChangeFeed, clock: times.Clock) -> None:
        self._meta = meta
        self._feed = feed
        self._clock = clock
        self.by_hash: dict[str, ApiKey] = {}

    def create(self, role: str, comp: str | None, name: str | None) -> tuple[str, ApiKey]:
        key = secrets.token_hex(20)
        api_key = ApiKey(key_hash(key)[:10], role, comp, name, times.iso(self._clock.now()))
        self._meta.put({key_hash(key): api_key.encode()})
        self._announce()
        return key, api_key

    def revoke(self, id_or_key: str) -> ApiKey:
        self.reload()
        for hashed, api_key in self.by_hash.items():
            if api_key.id == id_or_key or hashed == key_hash(id_or_key):
                self._meta.delete([hashed])
                self._announce()
                return api_key
        raise Problem("there is no such key; see: adtarget keys list")

    def reload(self) -> None:
        self.by_hash = {key: ApiKey.decode(cell) for key, cell in self._meta.all().items()}

    def update(self, ids: Collection[str]) -> None:
        self.reload()

    def _announce(self) -> None:
        wait_for_workers(self._feed, self._feed.publish(TOPIC))
