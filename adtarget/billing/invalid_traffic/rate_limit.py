"""A limit for each minute and each day, shared by all workers.

A worker takes a few turns from the store at a time, and remembers a refusal until the minute ends.
So most requests, and nearly all of a flood, make no call to the store.
"""

import threading

from cachetools import LRUCache

from adtarget.domain import times
from adtarget.storage.tables.paces import Pace, Paces

_MINUTES_A_DAY = times.DAY // times.MINUTE
_MOST_REMEMBERED = 50_000


class RateLimit:
    def __init__(self, paces: Paces, a_minute: int, a_day: int, at_first: int = 0) -> None:
        """The store hears of a name's first turns in an hour only if more than `at_first` come."""
        self._at_first = at_first
        self._turns_this_hour: dict[str, int] = {}
        self._hour = 0
        self._paces = paces
        self._a_minute, self._a_day = a_minute, a_day
        self._at_a_time = max(1, a_minute // 40)
        self._spare: LRUCache[str, int] = LRUCache(20_000)
        self._refused_in: LRUCache[str, int] = LRUCache(20_000)
        self._lock = threading.Lock()

    def take(self, name: str, time: int) -> bool:
        minute = time // times.MINUTE
        with self._lock:
            if (turn := self._count(name, time // times.HOUR)) <= self._at_first:
                return True
            if self._spare.get(name):
                self._spare[name] -= 1
                return True
            if self._refused_in.get(name) == minute:
                return False
        owed = self._at_first if turn == self._at_first + 1 else 0
        turns = self._take_from_store(name, minute, owed)
        with self._lock:
            if turns:
                self._spare[name] = self._spare.get(name, 0) + turns - 1
            else:
                self._refused_in[name] = minute
        return turns > 0

    def _count(self, name: str, hour: int) -> int:
        if hour > self._hour or len(self._turns_this_hour) > _MOST_REMEMBERED:
            self._hour, self._turns_this_hour = max(hour, self._hour), {}
        turn = self._turns_this_hour[name] = self._turns_this_hour.get(name, 0) + 1
        return turn

    def _take_from_store(self, name: str, minute: int, owed: int) -> int:
        turns = 0

        def take(pace: Pace) -> Pace:
            nonlocal turns
            # An earlier minute, from a slower clock, counts as the latest one.
            if minute > pace.minute:
                is_same_day = minute // _MINUTES_A_DAY == pace.minute // _MINUTES_A_DAY
                pace = pace.replace(minute=minute, in_minute=0, in_day=pace.in_day * is_same_day)
            pace = pace.replace(in_minute=pace.in_minute + owed, in_day=pace.in_day + owed)
            left = min(self._a_minute - pace.in_minute, self._a_day - pace.in_day)
            turns = max(0, min(self._at_a_time, left))
            return pace.replace(in_minute=pace.in_minute + turns, in_day=pace.in_day + turns)

        self._paces.change(name, take)
        return turns
