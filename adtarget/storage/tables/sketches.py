"""SKETCH: a row for each figure and day, with a column for each process that has added to it.

A process only ever rewrites its own column, so no write can be applied twice, and readers merge.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice

from adtarget.storage.stores.base import Store, value_of
from adtarget.storage.tables.cells import Conflict, prune, retry_conflicts
from adtarget.storage.tables.layout import SKETCH

_SHARED = b"s:all"


class Sketches:
    def __init__(self, store: Store) -> None:
        self._store = store

    def put(self, writer: str, values: Mapping[str, bytes]) -> None:
        """Empty values are left out."""
        column, pairs = f"s:{writer}".encode(), (pair for pair in values.items() if pair[1])
        while some := list(islice(pairs, 5000)):
            self._store.put(SKETCH, {key.encode(): {column: b64encode(v)} for key, v in some})

    def between(self, first: str, last: str) -> Iterator[tuple[str, str, bytes]]:
        """The key, writer and value of each cell in the rows from `first` to `last`."""
        for key, row in self._store.scan(SKETCH, first.encode(), last.encode() + b"\0"):
            for column, (value, _) in sorted(row.items()):
                yield key.decode(), column[2:].decode(), b64decode(value)

    def shared(self, keys: Collection[str]) -> dict[str, bytes]:
        """The rows that have one cell for all writers."""
        rows = self._store.get(SKETCH, [key.encode() for key in keys])
        return {key.decode(): b64decode(value_of(row, _SHARED) or b"") for key, row in rows.items()}

    def put_shared(self, values: Mapping[str, bytes]) -> None:
        self.put("all", values)

    @retry_conflicts
    def change_shared(self, key: str, change: Callable[[bytes], bytes]) -> None:
        """For a change that does no harm when it is applied twice."""
        held = self.shared([key]).get(key, b"")
        changed = change(held)
        if changed != held and not self._store.swap(
            SKETCH, key.encode(), _SHARED, b64encode(held), b64encode(changed)
        ):
            raise Conflict

    def delete(self, keys: Collection[str]) -> None:
        self._store.delete(SKETCH, [key.encode() for key in keys])

    def prune(self, prefix: str, before: int) -> None:
        prune(self._store, SKETCH, prefix.encode(), before)
