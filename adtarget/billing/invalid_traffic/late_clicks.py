"""`expired`: a click that arrives long after its time, when that day's budget is closed."""

from dataclasses import dataclass

from adtarget.domain import times
from adtarget.domain.events import IncomingEvent
from adtarget.domain.stored_event import StoredEvent


@dataclass(frozen=True, slots=True)
class LateClickFilter:
    hours: float

    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        # A link's click is dated by our own clock. It is late only when it waited in the journal.
        is_late = stored.arrived - stored.event.time > self.hours * times.HOUR
        return "expired" if is_late and not stored.event.pushed else None

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        """This rule keeps no count."""
