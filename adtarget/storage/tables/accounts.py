"""ACCOUNT: a row `ad:<id>` with each ad's spend."""

from collections.abc import Collection, Iterator
from decimal import Decimal

import orjson

from adtarget.domain.billing import Account, Charge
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
        """There are no increments: one that timed out could not be retried."""
        return self._store.swap(ACCOUNT, _key(ad_id), _SPEND, expected, _encode(account))


def _key(ad_id: str) -> bytes:
    return b"ad:" + ad_id.encode()


def _encode(account: Account) -> bytes:
    last = account.last and [account.last[0], account.last[1]._asdict()]
    parts = {"total": account.total, "days": account.days, "serial": account.serial, "last": last}
    return orjson.dumps(parts, default=lambda amount: format(amount, "f"))


def _decode(cell: bytes | None) -> Account:
    if cell is None:
        return Account()
    parts = orjson.loads(cell)
    days = {day: Decimal(amount) for day, amount in parts["days"].items()}
    last = parts["last"] and (parts["last"][0], Charge(**parts["last"][1]))
    return Account(Decimal(parts["total"]), days, parts["serial"], last)
