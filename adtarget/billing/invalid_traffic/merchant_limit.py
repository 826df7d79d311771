"""`visitorLimit` and `networkLimit`: the link clicks that one source may cost a merchant a day."""

from collections.abc import Callable
from dataclasses import dataclass

from adtarget.domain import times
from adtarget.domain.events import IncomingEvent
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.secrets import Secrets
from adtarget.storage.tables.allowed_clicks import AllowedClick, AllowedClicks


@dataclass(frozen=True, slots=True)
class MerchantLimit:
    reason: str
    source: Callable[[IncomingEvent], str | None]
    clicks_a_day: int
    allowed: AllowedClicks
    secrets: Secrets

    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        """A retry of a click that was allowed is allowed."""
        if not (row := self._row(incoming, stored)):
            return None
        event = stored.event
        click = AllowedClick(event.time, event.ad_id, stored.short_id, stored.arrived)

        def claim(held: list[AllowedClick]) -> list[AllowedClick]:
            today = [one for one in held if click.time - one.time < times.DAY]
            return held if click in held or len(today) >= self.clicks_a_day else [*today, click]

        return None if click in self.allowed.change(row, claim) else self.reason

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        if row := self._row(incoming, stored):
            self.allowed.release(row, stored.short_id)

    def _row(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        if not (incoming.network and stored.deal and stored.event.type == "click"):
            return None
        return self.secrets.hashed(f"{self.source(incoming)} {stored.deal.comp}")
