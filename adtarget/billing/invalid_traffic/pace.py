"""`pace`: more openings of tracking links than the people at one source could make."""

from adtarget.billing.invalid_traffic.rate_limit import RateLimit
from adtarget.domain.events import IncomingEvent
from adtarget.storage.tables.paces import Paces

_BUSY_MINUTES_A_DAY = 30


class PaceFilter:
    def __init__(self, paces: Paces, visitor_a_minute: int, network_a_minute: int) -> None:
        # Most visitors load a few pixels and leave, and counting those would cost more than
        # storing them.
        self._visitors, self._networks = (
            RateLimit(paces, a_minute, a_minute * _BUSY_MINUTES_A_DAY, at_first=a_minute // 20)
            for a_minute in (visitor_a_minute, network_a_minute)
        )

    def allows(self, incoming: IncomingEvent) -> bool:
        """Clicks and pixels are counted apart, so that a page of many ads costs no click."""
        event = incoming.event
        sources = (self._visitors, incoming.visitor), (self._networks, incoming.network)
        return all(limit.take(f"{of}:{event.type}", event.time) for limit, of in sources if of)
