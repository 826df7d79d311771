"""META: a row `sweep:<minute>` for each minute of the ledger that may hold half-done events."""

from collections.abc import Iterable
from typing import NamedTuple

from adtarget.domain import times
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import prefix_end
from adtarget.storage.tables.layout import META, VALUE

_PREFIX = b"sweep:"
_REMARK = 10 * times.SECOND
# Longer than a worker goes without marking a minute again, plus the longest that a request takes.
_SETTLED = times.MINUTE


class SweepMark(NamedTuple):
    start: int
    """The start of the minute."""
    key: bytes
    timestamp: int


class SweepMarks:
    def __init__(self, store: Store, clock: times.Clock) -> None:
        self._store = store
        self._clock = clock
        self._marked: dict[int, int] = {}

    def mark(self, moments: Iterable[int]) -> None:
        """Call this with the times of live events, before storing them."""
        now = self._clock.now()
        minutes = {moment // times.MINUTE for moment in moments}
        if due := [n for n in minutes if not 0 <= now - self._marked.get(n, 0) < _REMARK]:
            self._store.put(META, {b"%s%d" % (_PREFIX, n): {VALUE: b"%d" % now} for n in due})
            kept = self._marked if len(self._marked) < 1000 else {}
            self._marked = kept | dict.fromkeys(due, now)

    def settled(self) -> list[SweepMark]:
        """The marks whose requests have all ended, newest minute first."""
        before = self._clock.now() - _SETTLED
        marks = (
            SweepMark(int(key.removeprefix(_PREFIX)) * times.MINUTE, key, row[VALUE][1])
            for key, row in self._store.scan(META, _PREFIX, prefix_end(_PREFIX))
            if int(row[VALUE][0]) <= before
        )
        return sorted(marks, reverse=True)

    def clear(self, mark: SweepMark) -> None:
        """A minute that was marked again since it was read stays marked."""
        self._store.delete(META, [mark.key], mark.timestamp)
