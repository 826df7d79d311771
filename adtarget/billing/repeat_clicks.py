"""Keeps repeats and floods from being billed, whichever worker they reach."""

from typing import Any

from adtarget.domain import times
from adtarget.domain.events import IncomingEvent
from adtarget.storage.tables.allowed_clicks import AllowedClicks
from adtarget.storage.tables.ledger import StoredEvent

_CLICKS_A_DAY = 500


class RepeatClickFilter:
    def __init__(self, allowed: AllowedClicks, clock: times.Clock, clicks_a_minute: int) -> None:
        self._allowed = allowed
        self._clock = clock
        self._clicks_a_minute = clicks_a_minute

    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        """Asked again about a click that it allowed, it allows it again."""
        # Many users may share an address, so for them only its pace is limited.
        shared = incoming.address != incoming.visitor and incoming.address
        reason = self._claim(shared, stored, ad_id=None) if shared else None
        return reason or self._claim(incoming.visitor or "", stored, stored.event.ad_id)

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        """A click that was allowed and then not billed makes no other a repeat."""
        click = _name_of(stored)
        self._allowed.change(
            incoming.visitor or "", lambda held: [g for g in held if g[2] != click]
        )

    def prune(self) -> None:
        self._allowed.prune(self._clock.now() - times.DAY)

    def _claim(self, hashed: str, stored: StoredEvent, ad_id: str | None) -> str | None:
        now, time, click = self._clock.now(), stored.event.time, _name_of(stored)
        reason = None

        def claim(grants: list[Any]) -> list[Any]:
            """Each grant is the click's time, its ad, its digest, and when it was granted."""
            nonlocal reason
            reason = None
            kept = [grant for grant in grants if now - grant[3] < times.DAY]
            if any(grant[2] == click for grant in kept):
                return grants
            near = [grant for grant in kept if abs(grant[0] - time) <= times.MINUTE]
            own = [grant for grant in kept if grant[1]]
            if ad_id and any(grant[1] == ad_id for grant in near):
                reason = "repeat"
            elif len(near) >= self._clicks_a_minute or (ad_id and len(own) >= _CLICKS_A_DAY):
                reason = "flood"
            if reason:
                return grants
            paced = [grant for grant in kept if not grant[1]][-2 * self._clicks_a_minute :]
            return [*own, *paced, [time, ad_id, click, now]]

        self._allowed.change(hashed, claim)
        return reason


def _name_of(stored: StoredEvent) -> str:
    return stored.key[-12:].decode()
