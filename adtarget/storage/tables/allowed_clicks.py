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
    ) -> None:
        def change_cell(held: list[list[Any]] | None) -> list[list[Any]]:
            clicks = [AllowedClick._make([*items[:4], items[4:]]) for items in held or ()]
            return [[*click[:4], *click.unknown] for click in change(clicks)]

        change_json(self._store, ACCOUNT, _PREFIX + hashed.encode(), _COLUMN, change_cell)

    def prune(self, before: int) -> None:
        prune(self._store, ACCOUNT, _PREFIX, before)
