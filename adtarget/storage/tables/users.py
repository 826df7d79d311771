"""USER: reading visitors' rows, and changing them safely among other writers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from adtarget.domain import times
from adtarget.domain.history import History
from adtarget.storage.stores.base import Row, Store, value_of
from adtarget.storage.tables import user_row
from adtarget.storage.tables.cells import Conflict, retry_conflicts
from adtarget.storage.tables.layout import USER
from adtarget.storage.tables.user_row import RECENT

Change = Callable[[str, History], None]
"""Changes the history of the visitor with that key. Applying it twice must do no harm."""


class Users:
    def __init__(self, store: Store, redact: Change) -> None:
        """Every history that is read passes through `redact` first."""
        self._store = store
        self._redact = redact

    def get(self, keys: Collection[str], timeout: float | None = None) -> dict[str, History]:
        rows = self._store.get(USER, [key.encode() for key in keys], timeout)
        return {key: self._decode(key, row) for key in keys if (row := rows.get(key.encode()))}

    def scan(self) -> Iterator[tuple[str, History]]:
        for raw, row in self._store.scan(USER):
            key = raw.decode(errors="replace")
            yield key, self._decode(key, row)

    def stale(self) -> Iterator[str]:
        """The rows that still store something erased or past retention."""
        for raw, row in self._store.scan(USER):
            key = raw.decode(errors="replace")
            if self._decode(key, row) != user_row.decode(key, row):
                yield key

    def rewrite(self, keys: Collection[str]) -> None:
        """Write rows as they read once redacted, and delete those with nothing left."""
        self.change(keys, lambda key, history: None)
        rows = self._store.get(USER, [key.encode() for key in keys])
        for key, row in rows.items():
            newest = max(cell[1] for cell in row.values())
            kept = self._decode(key.decode(), row).segments
            if value_of(row, RECENT) in (b"{}", None) and not kept:
                self._store.delete(USER, [key], newest)
            elif hidden := user_row.decode(key.decode(), row).segments.keys() - kept.keys():
                cells = dict.fromkeys(map(user_row.segment_column, hidden), b"")
                self._store.put(USER, {key: cells}, newest)

    def add_to_segment(self, keys: Collection[str], name: str, time: int) -> None:
        cell = {user_row.segment_column(name): times.iso(time).encode()}
        self._store.put(USER, {key.encode(): cell for key in keys})

    def delete(self, keys: Collection[str]) -> None:
        self._store.delete(USER, [key.encode() for key in keys])

    def would_change(self, keys: Collection[str], change: Change) -> set[str]:
        """The rows that `change` would alter, or whose readable cells disagree with `recent`."""
        rows = self._store.get(USER, [key.encode() for key in keys])
        differing = set()
        for key in keys:
            row = rows.get(key.encode(), {})
            history = self._decode(key, row)
            before = user_row.encode(history)
            change(key, history)
            if before != user_row.encode(history) or not user_row.shows(row, history):
                differing.add(key)
        return differing

    def change(self, keys: Collection[str], change: Change) -> None:
        """Swap each row's `recent` cell, and then bring its other cells into line."""
        pending = [key.encode() for key in keys]
        with self._store.grouped():
            self._change_pending(pending, change)

    @retry_conflicts
    def _change_pending(self, pending: list[bytes], change: Change) -> None:
        pending[:] = self._try_change(pending, change)
        if pending:
            raise Conflict

    def _decode(self, key: str, row: Row) -> History:
        history = user_row.decode(key, row)
        self._redact(key, history)
        return history

    def _try_change(self, keys: list[bytes], change: Change) -> list[bytes]:
        """Returns the keys that another writer got to first."""
        rows = self._store.get(USER, keys)
        histories: dict[bytes, History] = {}
        written: dict[bytes, bytes] = {}
        for key in keys:
            row = rows.get(key, {})
            history = self._decode(key.decode(), row)
            change(key.decode(), history)
            encoded = user_row.encode(history)
            if encoded != (value_of(row, RECENT) or b"{}") or user_row.cells_to_show(history, row):
                histories[key], written[key] = history, encoded
        if rows and written:
            self._store.tick()

        def swap(key: bytes) -> bool:
            held = value_of(rows.get(key), RECENT)
            return self._store.swap(USER, key, RECENT, held, written[key])

        outcomes = dict(zip(written, self._store.each(swap, list(written)), strict=True))
        if swapped := [key for key, won in outcomes.items() if won]:
            if len(swapped) > 1:
                self._store.tick()
            self._show(self._store.get(USER, swapped), histories, written)
        return [key for key, won in outcomes.items() if not won]

    def _show(
        self, rows: dict[bytes, Row], histories: dict[bytes, History], written: dict[bytes, bytes]
    ) -> None:
        """Write the readable cells, dated so that this put loses if it lands after a newer one.

        The date must lie between the timestamp of the row's `recent` and the moment it was read.
        A put has one timestamp, so rows that no one else has changed use the newest among them.
        """
        ours = {key for key, row in rows.items() if value_of(row, RECENT) == written[key]}
        shared = max((rows[key][RECENT][1] for key in ours), default=0)
        puts: dict[int, dict[bytes, dict[bytes, bytes]]] = defaultdict(dict)
        for key, row in rows.items():
            history = histories[key] if key in ours else self._decode(key.decode(), row)
            if cells := user_row.cells_to_show(history, row):
                newest = max(timestamp for _, timestamp in row.values())
                puts[max(newest, shared) if key in ours else newest][key] = cells
        for timestamp, changes in puts.items():
            self._store.put(USER, changes, timestamp)
