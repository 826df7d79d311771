"""The slots since the last save. All are counted, and only a bounded random few are kept."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from adtarget.decision.decider import Decision
from adtarget.decision.visit import Page, Visit
from adtarget.domain.placements import UNDECLARED
from adtarget.tracking.placement_names import OTHER

_KEPT = 500
# These two are reached only while the store is away, or when names are made up.
_MOST_TALLIES = 2000
_MOST_VISITORS = 20_000


@dataclass(slots=True)
class Tally:
    """Of one placement in one hour."""

    counts: Counter[str] = field(default_factory=Counter)
    visitors: set[str] = field(default_factory=set)


def hour_of(visit: Visit) -> str:
    """By the local clock, as in `2024-06-29T08`."""
    return f"{visit.day}T{visit.week_minute // 60 % 24:02}"


class SlotQueue:
    def __init__(self, random: Random) -> None:
        self.slots = 0
        self.first: dict[str, int] = {}
        """By hour, the time of its first slot."""
        self.tallies: dict[tuple[str, str, bool], Tally] = defaultdict(Tally)
        """By hour, placement, and whether a browser named the placement."""
        self._kept: list[tuple[Sequence[Decision], int]] = []
        self._random = random

    def add(self, page: Sequence[Decision]) -> None:
        for place, decision in enumerate(page):
            self._count(decision)
            self.slots += 1
            if len(self._kept) < _KEPT:
                self._kept.append((page, place))
            elif (drawn := int(self._random.random() * self.slots)) < _KEPT:
                self._kept[drawn] = page, place

    def sample(self, most: int) -> tuple[list[Decision], float]:
        """Some of the slots, and how many slots each of them stands for."""
        drawn = self._random.sample(self._kept, min(most, len(self._kept)))
        return [_as_it_began(*one) for one in drawn], self.slots / len(drawn)

    def _count(self, decision: Decision) -> None:
        visit, request = decision.visit, decision.visit.request
        hour = hour_of(visit)
        key = hour, request.placement or "", request.from_tag
        if len(self.tallies) >= _MOST_TALLIES and visit.placement is UNDECLARED:
            key = key if key in self.tallies else (hour, OTHER, False)
        self.first.setdefault(hour, visit.now)
        tally = self.tallies[key]
        tally.counts["slots"] += 1
        if decision.ads:
            tally.counts["filled"] += 1
        if request.by_priority:
            tally.counts["campaignOffers"] += sum(bool(one.ad.campaign) for one in decision.ads)
        if visit.is_known and len(tally.visitors) < _MOST_VISITORS:
            tally.visitors.add(request.user_id or request.ip or "")


def _as_it_began(page: Sequence[Decision], place: int) -> Decision:
    """The decision, with a page that holds only the ads of the slots before it."""
    decision = page[place]
    visit = decision.visit.for_slot(decision.visit.request)
    visit.page = Page()
    for chosen in (chosen for earlier in page[:place] for chosen in earlier.ads):
        visit.page.add(chosen.ad)
    return decision._replace(visit=visit)
