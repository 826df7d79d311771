"""META: a row `day:<n>` for each day of the ledger, which tells its copies what has changed.

`m:value` is written when any of the day's events changes. `m:<hour>` holds when one of that hour's
events was last stored or changed late, after a rollup could have counted the hour.
"""

import time
from collections.abc import Iterable

from adtarget.domain import times
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.cells import prefix_end
from adtarget.storage.tables.layout import META, VALUE

LATE = times.MINUTE
_PREFIX = b"day:"
_REMARK_DAY_SECONDS = 60
_REMARK_HOUR = 10 * times.SECOND


class DayMarks:
    def __init__(self, store: Store, clock: times.Clock) -> None:
        self._store = store
        self._clock = clock
        self._days: dict[int, float] = {}
        self._hours: dict[int, int] = {}

    def mark(self, moments: Iterable[int], always: bool = False) -> None:
        """Call this with the times of events, before storing or changing them."""
        elapsed, now, moments = time.monotonic(), self._clock.now(), list(moments)
        days = {moment // times.DAY for moment in moments}
        days = {day for day in days if always or elapsed >= self._days.get(day, elapsed)}
        late = {moment // times.HOUR for moment in moments if moment < now - LATE}
        hours = {hour for hour in late if not 0 <= now - self._hours.get(hour, 0) < _REMARK_HOUR}
        rows = {day: {VALUE: b"1"} for day in days | {hour // 24 for hour in hours}}
        for hour in hours:
            rows[hour // 24][b"m:%02d" % (hour % 24)] = b"%d" % now
        if rows:
            self._store.put(META, {b"%s%d" % (_PREFIX, day): cells for day, cells in rows.items()})
            self._days.update(dict.fromkeys(days, elapsed + _REMARK_DAY_SECONDS))
            self._hours.update(dict.fromkeys(hours, now))

    def days(self) -> dict[int, int]:
        """Each day since 1970 that has had events, and when it was last marked."""
        rows = self._store.scan(META, _PREFIX, prefix_end(_PREFIX))
        return {int(key.removeprefix(_PREFIX)): row[VALUE][1] for key, row in rows}

    def late_changes(self) -> dict[int, dict[int, int]]:
        """By day and by the start of an hour, when that hour last changed late."""
        changes = {}
        for key, row in self._store.scan(META, _PREFIX, prefix_end(_PREFIX)):
            day = int(key.removeprefix(_PREFIX))
            hours = ((column[2:], value) for column, (value, _) in row.items())
            changes[day] = {
                (day * 24 + int(n)) * times.HOUR: int(at) for n, at in hours if n.isdigit()
            }
        return changes
