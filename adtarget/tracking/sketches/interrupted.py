"""Events whose request failed halfway. The worker that stored one counts it, once it is finished.

A retry finds the event in the ledger and takes it for a duplicate, so the retry does not count it.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from adtarget.domain import times
from adtarget.domain.events import Event
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.ledger import Ledger

# By then a write that timed out has landed, and the sweep has finished it.
_WAIT = 5 * times.MINUTE
_MOST = 10_000
_LOOKUPS_AT_A_TIME = 200


class InterruptedEvents:
    def __init__(self, ledger: Ledger, clock: times.Clock) -> None:
        self._ledger = ledger
        self._clock = clock
        self._waiting: deque[tuple[Event, str, int]] = deque(maxlen=_MOST)

    def add(self, attempts: Iterable[tuple[Event, str]]) -> None:
        """Each is an event, and the stamp that it has in the ledger if this attempt stored it."""
        self._waiting.extend((*attempt, self._clock.now() + _WAIT) for attempt in attempts)

    def finished(self) -> Iterator[StoredEvent]:
        for _ in range(min(len(self._waiting), _LOOKUPS_AT_A_TIME)):
            event, stamp, deadline = self._waiting[0]
            stored = self._ledger.find(event)
            self._waiting.popleft()
            if stored and stored.stamp != stamp:
                continue
            is_overdue = self._clock.now() > deadline
            if stored and (is_overdue or not stored.awaits_billing):
                yield stored._replace(new=True)
            elif not is_overdue:
                self._waiting.append((event, stamp, deadline))
