"""ACCOUNT: a row `guard:<keyed hash>` with the clicks that one visitor was allowed in a day."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import change_json
from adtarget.storage.tables.layout import ACCOUNT

_GRANTS = b"a:grants"


class AllowedClicks:
    def __init__(self, store: Store) -> None:
        self._store = store

    def change(self, hashed: str, change: Callable[[list[Any]], list[Any]]) -> list[Any]:
        key = b"guard:" + hashed.encode()
        grants: list[Any] = change_json(
            self._store, ACCOUNT, key, _GRANTS, lambda g: change(g or [])
        )
        return grants

    def prune(self, before: int) -> None:
        """Remove the rows last written before that time."""
        rows = self._store.scan(ACCOUNT, b"guard:", b"guard;")
        old = (key for key, row in rows if all(cell[1] <= before for cell in row.values()))
        while keys := list(islice(old, 1000)):
            self._store.delete(ACCOUNT, keys, before)
