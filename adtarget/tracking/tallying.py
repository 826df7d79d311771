"""Turns stored events into the counts that click rates are learned from."""

from collections import defaultdict
from collections.abc import Iterable

from adtarget.domain import times
from adtarget.domain.events import INVALID_CLICKS, NOT_A_PERSON
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.tally import POSITIONS, Count, Spot


def counts_of(events: Iterable[StoredEvent]) -> list[Count]:
    sums: dict[tuple[Spot, int], list[int]] = defaultdict(lambda: [0, 0])
    for stored in events:
        event, deal = stored.event, stored.deal
        is_click = event.type == "click"
        if not (is_click or event.type == "impression") or event.flag in NOT_A_PERSON:
            continue
        if not (is_click and stored.why_unbilled in INVALID_CLICKS):
            industry, position = (deal.industry.casefold(), deal.position) if deal else ("", 0)
            spot = Spot(
                event.ad_id or "", industry, event.placement or "", min(position, POSITIONS - 1)
            )
            sums[spot, event.time // times.DAY][is_click] += 1
    return [Count(spot, day, *counts) for (spot, day), counts in sums.items()]
