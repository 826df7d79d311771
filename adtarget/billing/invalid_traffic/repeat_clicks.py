"""`repeat` and `flood`: a second click on one ad within a minute, and too many on any ads."""

from adtarget.domain import times
from adtarget.domain.events import IncomingEvent
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.allowed_clicks import AllowedClick, AllowedClicks

_CLICKS_A_DAY = 500


class RepeatClickFilter:
    def __init__(self, allowed: AllowedClicks, clock: times.Clock, clicks_a_minute: int) -> None:
        self._allowed = allowed
        self._clock = clock
        self._clicks_a_minute = clicks_a_minute

    def refusal(self, incoming: IncomingEvent, stored: StoredEvent) -> str | None:
        """Why the click may not be billed. A retry of a click that was allowed is allowed."""
        if stored.event.type != "click":
            return None
        # Signed-in users may share an address, so repeats are judged by user, and the address
        # is checked only for floods.
        shared = incoming.address != incoming.visitor and incoming.address
        reason = self._claim(shared, stored, ad_id=None) if shared else None
        return reason or self._claim(incoming.visitor or "", stored, stored.event.ad_id)

    def release(self, incoming: IncomingEvent, stored: StoredEvent) -> None:
        """Forget a click that was allowed but not billed, so that the next is not a repeat."""
        if stored.event.type == "click":
            self._allowed.release(incoming.visitor or "", stored.short_id)

    def _claim(self, hashed: str, stored: StoredEvent, ad_id: str | None) -> str | None:
        now, time, click = self._clock.now(), stored.event.time, stored.short_id
        reason = None

        def claim(held: list[AllowedClick]) -> list[AllowedClick]:
            nonlocal reason
            reason = None
            today = [one for one in held if now - one.allowed_at < times.DAY]
            if any(one.click_id == click for one in today):
                return held
            near = [one for one in today if abs(one.time - time) <= times.MINUTE]
            own = [one for one in today if one.ad_id]
            if ad_id and any(one.ad_id == ad_id for one in near):
                reason = "repeat"
            elif len(near) >= self._clicks_a_minute or (ad_id and len(own) >= _CLICKS_A_DAY):
                reason = "flood"
            if reason:
                return held
            # Signed-in users' clicks matter here only for a minute, so keep just the newest.
            of_users = [one for one in today if not one.ad_id][-2 * self._clicks_a_minute :]
            return [*own, *of_users, AllowedClick(time, ad_id, click, now)]

        self._allowed.change(hashed, claim)
        return reason
