"""Of the openings of one link that cannot be billed, only the first few get a row of their own."""

from adtarget.billing.invalid_traffic.rate_limit import RateLimit
from adtarget.domain.events import IncomingEvent
from adtarget.storage.tables.paces import Paces


class ReopenedLinks:
    def __init__(self, paces: Paces, stored_a_day: int) -> None:
        self._limit = RateLimit(paces, stored_a_day, stored_a_day)

    def may_store(self, incoming: IncomingEvent) -> bool:
        event = incoming.event
        return self._limit.take(f"{incoming.offer_id}:{event.type}", event.time)
