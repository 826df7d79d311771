"""ACCOUNT: a row `pace:<name>` with how often something happened in its latest minute and day."""

from collections.abc import Callable
from typing import Any

from adtarget.domain.records import Record
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import change_json, prune
from adtarget.storage.tables.layout import ACCOUNT

_PREFIX = b"pace:"
_COLUMN = b"a:pace"


class Pace(Record):
    minute: int = 0
    """Minutes since 1970."""
    in_minute: int = 0
    in_day: int = 0
    """In the UTC day of that minute."""


class Paces:
    def __init__(self, store: Store) -> None:
        self._store = store

    def change(self, name: str, change: Callable[[Pace], Pace]) -> None:
        def change_cell(held: dict[str, Any] | None) -> dict[str, Any]:
            return change(Pace.from_fields(held or {})).to_fields()

        change_json(self._store, ACCOUNT, _PREFIX + name.encode(), _COLUMN, change_cell)

    def prune(self, before: int) -> None:
        prune(self._store, ACCOUNT, _PREFIX, before)
