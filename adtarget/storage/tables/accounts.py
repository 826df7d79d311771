"""ACCOUNT: a row `ad:<id>` with each ad's spend."""

from collections.abc import Collection, Iterator

from adtarget.domain.billing import Account
from adtarget.storage.stores.base import Store, value_of
from adtarget.storage.tables.layout import ACCOUNT

_SPEND = b"a:spend"


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, ids: Collection[str]) -> dict[str, Account]:
        rows = self._store.get(ACCOUNT, [_key(ad_id) for ad_id in ids])
        return {key[3:].decode(): _decode(value_of(row, _SPEND)) for key, row in rows.items()}

    def scan(self) -> Iterator[tuple[str, Account]]:
        for key, row in self._store.scan(ACCOUNT, b"ad:", b"ad;"):
            yield key[3:].decode(), _decode(value_of(row, _SPEND))

    def read(self, ad_id: str) -> tuple[Account, bytes | None]:
        """The account, and the cell that `swap` expects."""
        cell = value_of(self._store.get(ACCOUNT, [_key(ad_id)]).get(_key(ad_id)), _SPEND)
        return _decode(cell), cell

    def swap(self, ad_id: str, expected: bytes | None, account: Account) -> bool:
        """Compare-and-set, since an increment that timed out could not safely be retried."""
        return self._store.swap(ACCOUNT, _key(ad_id), _SPEND, expected, account.encode())


def _key(ad_id: str) -> bytes:
    return b"ad:" + ad_id.encode()


def _decode(cell: bytes | None) -> Account:
    return Account.decode(cell) if cell else Account()
