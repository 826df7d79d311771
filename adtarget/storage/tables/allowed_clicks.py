"""ACCOUNT: a row `guard:<keyed hash>` with the clicks that one visitor was allowed in a day."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import change_json, prune
from adtarget.storage.tables.layout import ACCOUNT

_PREFIX = b"guard:"
_COLUMN = b"a:grants"


class AllowedClick(NamedTuple):
    time: int
    ad_id: str | None
    """None in an address's row, for a signed-in user's click: only its pace counts there."""
    click_id: str
    allowed_at: int
    unknown: Sequence[Any] = ()
    """Items that a later release has added."""


class AllowedClicks:
    def __init__(self, store: Store) -> None:
        self._store = store

    def change(
        self, hashed: str, change: Callable[[list[AllowedClick]], list[AllowedClick]]
    ) -> list[AllowedClick]:
        def change_cell(held: list[list[Any]] | None) -> list[list[Any]]:
            return [[*click[:4], *click.unknown] for click in change(_decode(held or []))]

        key = _PREFIX + hashed.encode()
        return _decode(change_json(self._store, ACCOUNT, key, _COLUMN, change_cell))

    def release(self, hashed: str, click_id: str) -> None:
        self.change(hashed, lambda held: [one for one in held if one.click_id != click_id])

    def prune(self, before: int) -> None:
        prune(self._store, ACCOUNT, _PREFIX, before)


def _decode(cell: list[list[Any]]) -> list[AllowedClick]:
    return [AllowedClick._make([*items[:4], tuple(items[4:])]) for items in cell]
