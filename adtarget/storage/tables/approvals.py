"""META: a row `approval:<ad id>` for each creative that waits for approval, or was rejected."""

from collections.abc import Collection
from hashlib import sha256
from typing import Any

import orjson

from adtarget.domain.records import Record
from adtarget.storage.stores.base import Cell, Store
from adtarget.storage.tables.cells import Conflict, retry_conflicts
from adtarget.storage.tables.layout import META, VALUE
from adtarget.storage.tables.meta import Meta

_PREFIX = "approval:"


class Proposal(Record):
    comp: str
    creative: dict[str, Any]
    submitted: int
    reason: str | None = None
    """Why it was rejected. With none, it waits."""

    @property
    def digest(self) -> str:
        """Its `version` in the API."""
        text = orjson.dumps([self.comp, self.creative], option=orjson.OPT_SORT_KEYS)
        return sha256(text).hexdigest()[:32]


class ApprovalTable:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._meta = Meta(store, _PREFIX)

    def get(self, ad_ids: Collection[str]) -> dict[str, Proposal]:
        return {ad_id: Proposal.decode(cell) for ad_id, cell in self._meta.get(ad_ids).items()}

    def all(self) -> dict[str, Proposal]:
        return {ad_id: Proposal.decode(cell) for ad_id, cell in self._meta.all().items()}

    def put(self, ad_id: str, proposal: Proposal) -> None:
        self._meta.put({ad_id: proposal.encode()})

    def delete(self, ad_ids: Collection[str]) -> None:
        self._meta.delete(ad_ids)

    @retry_conflicts
    def reject(self, ad_id: str, digest: str, reason: str) -> bool:
        """False if that version is no longer the one held."""
        if (cell := self._cell_of(ad_id, digest)) is None:
            return False
        rejected = Proposal.decode(cell[0]).replace(reason=reason).encode()
        if rejected == cell[0] or self._store.swap(META, _key(ad_id), VALUE, cell[0], rejected):
            return True
        raise Conflict

    def remove(self, ad_id: str, digest: str) -> None:
        """Only that version: one that the merchant has sent meanwhile still waits."""
        if cell := self._cell_of(ad_id, digest):
            self._store.delete(META, [_key(ad_id)], until=cell[1])

    def _cell_of(self, ad_id: str, digest: str) -> Cell | None:
        cell = self._store.get(META, [_key(ad_id)]).get(_key(ad_id), {}).get(VALUE)
        return cell if cell and cell[0] and Proposal.decode(cell[0]).digest == digest else None


def _key(ad_id: str) -> bytes:
    return (_PREFIX + ad_id).encode()
