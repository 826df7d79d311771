"""ACCOUNT: a row `ad:<id>` with each ad's spend, and `campaign:<id>` with each campaign's."""

from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

from adtarget.domain.billing import Account
from adtarget.storage.stores.base import Row, Store, value_of
from adtarget.storage.tables.cells import prefix_end
from adtarget.storage.tables.layout import ACCOUNT

A = TypeVar("A", bound=Account)

_SPEND = b"a:spend"


class Accounts(Generic[A]):
    def __init__(self, store: Store, prefix: str, record: type[A]) -> None:
        self._store = store
        self._prefix = prefix.encode()
        self.empty = record()

    def get(self, ids: Collection[str]) -> dict[str, A]:
        rows = self._store.get(ACCOUNT, [self._key(owner) for owner in ids])
        return dict(self._named(key, row) for key, row in rows.items())

    def scan(self) -> Iterator[tuple[str, A]]:
        for key, row in self._store.scan(ACCOUNT, self._prefix, prefix_end(self._prefix)):
            yield self._named(key, row)

    def read(self, owner: str) -> tuple[A, bytes | None]:
        """The account, and the cell that `swap` expects."""
        accounts, cells = self.read_all([owner])
        return accounts[owner], cells[owner]

    def read_all(self, owners: Collection[str]) -> tuple[dict[str, A], dict[str, bytes | None]]:
        rows = self._store.get(ACCOUNT, [self._key(owner) for owner in owners])
        cells = {owner: value_of(rows.get(self._key(owner)), _SPEND) for owner in owners}
        return {owner: self._decode(cell) for owner, cell in cells.items()}, cells

    def swap(self, owner: str, expected: bytes | None, account: A) -> bool:
        """Compare-and-set, since an increment that timed out could not safely be retried."""
        return self._store.swap(ACCOUNT, self._key(owner), _SPEND, expected, account.encode())

    def _key(self, owner: str) -> bytes:
        return self._prefix + owner.encode()

    def _named(self, key: bytes, row: Row) -> tuple[str, A]:
        return key.removeprefix(self._prefix).decode(), self._decode(value_of(row, _SPEND))

    def _decode(self, cell: bytes | None) -> A:
        return self.empty.decode(cell) if cell else self.empty
