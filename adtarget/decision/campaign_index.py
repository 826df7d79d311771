"""Finds the campaigns that may want a slot, without looking at the others.

Each campaign is filed under its priority, its placements, and one other thing that it asks for.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from heapq import merge
from itertools import chain, product

from adtarget.catalogue.index import Catalogue
from adtarget.decision.campaign_rules import running_refusal
from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.domain.campaigns import AUCTION, CPM, GUARANTEED, Campaign
from adtarget.domain.key_values import pairs_of
from adtarget.domain.places import country_code

Condition = tuple[str, ...]
Ranked = tuple[float, str, Campaign]
"""A campaign after its sort key, which puts the one with the first claim on a slot first."""

_ANY: Condition = ()
_CHECKED_AGAIN = 3
_ALWAYS_CHECKED = 10
# Checking a list takes about a fiftieth of the time for which the result is then used.
_MILLISECONDS_A_CAMPAIGN = 1


class _CampaignList:
    """Most campaigns are out of their dates, spent or ahead of their line at any one moment.

    Those are left out for a time, which is longer the longer the list is.
    """

    def __init__(self) -> None:
        self.every: list[Ranked] = []
        self.running: list[Ranked] = []
        self.checked = 0

    def running_at(self, visit: Visit, cheapest: Mapping[str, Decimal]) -> list[Ranked]:
        if (
            not 0
            <= visit.now - self.checked
            < (len(self.every) - _ALWAYS_CHECKED) * _MILLISECONDS_A_CAMPAIGN
        ):
            self.checked = visit.now
            running = (r for r in self.every if not running_refusal(r[2], visit, cheapest[r[1]]))
            self.running = sorted(_with_lag(ranked, visit) for ranked in running)
        return self.running

    def leave_out(self, campaign_id: str) -> None:
        self.running = [ranked for ranked in self.running if ranked[1] != campaign_id]


def _with_lag(ranked: Ranked, visit: Visit) -> Ranked:
    """Of the guaranteed campaigns, the one that is furthest behind goes first."""
    _, campaign_id, campaign = ranked
    if campaign.priority != GUARANTEED:
        return ranked
    return -visit.pacer.lag(campaign, visit.now, visit.day), campaign_id, campaign


class CampaignIndex:
    def __init__(self, catalogue: Catalogue, worth: Callable[[Ad], float]) -> None:
        """`worth` gives what an ad is expected to earn, before anything is known of the slot."""
        self._catalogue = catalogue
        self._worth = worth
        self._lists: dict[tuple[str, str | None, Condition], _CampaignList] = {}
        self._cheapest: dict[str, Decimal] = {}
        self._segments: set[str] = set()
        self._is_stale = True
        self._filing = threading.Lock()
        catalogue.watch(self._note_ads)

    def matching(self, priority: str, visit: Visit) -> Iterator[Campaign]:
        """Those that are running, first claim first. Their targeting is still to be checked."""
        self.refresh()
        if not self._lists:
            return
        keys = product([priority], {None, visit.request.placement}, self._conditions_met(visit))
        lists = list(filter(None, map(self._lists.get, keys)))
        # Under `explain` the others come too, so that the filters can say why they are out.
        rest = chain.from_iterable(one.every for one in lists) if visit.request.explain else ()
        running = merge(*(one.running_at(visit, self._cheapest) for one in lists))
        seen = set()
        for _, campaign_id, campaign in chain(running, rest):
            if campaign_id in seen:
                continue
            seen.add(campaign_id)
            yield campaign
            # The caller wants another, so this one may have stopped since the list was checked.
            if len(seen) <= _CHECKED_AGAIN and self._has_stopped(campaign, visit):
                for one in lists:
                    one.leave_out(campaign_id)

    def _has_stopped(self, campaign: Campaign, visit: Visit) -> bool:
        price = self._cheapest[campaign.id]
        return campaign.is_limited and running_refusal(campaign, visit, price) is not None

    def refresh(self) -> None:
        if self._is_stale or self._filing.locked():
            with self._filing:
                if self._is_stale:
                    self._is_stale = False
                    self._file_all()

    def _note_ads(self, old: Mapping[str, Ad], new: Collection[Ad]) -> None:
        if any(ad.campaign for ad in (*old.values(), *new)):
            self._is_stale = True

    def _file_all(self) -> None:
        lists: dict[tuple[str, str | None, Condition], _CampaignList] = defaultdict(_CampaignList)
        cheapest, segments = {}, set()
        for campaign in self._catalogue.campaigns.all():
            ads = self._catalogue.in_campaign(campaign.id)
            if ads and _competes_by_itself(campaign):
                cheapest[campaign.id] = ads[-1].bid
                ranked = -self._worth(ads[0]), campaign.id, campaign
                conditions = _conditions(campaign)
                segments |= {name for _, name, *_ in filter(_is_segment, conditions)}
                for key in product([campaign.priority], campaign.placements or [None], conditions):
                    lists[key].every.append(ranked)
        for one in lists.values():
            one.every.sort()
        self._cheapest |= cheapest
        self._lists, self._segments = dict(lists), segments

    def _conditions_met(self, visit: Visit) -> list[Condition]:
        met = [_ANY, *(("keyValue", *pair) for pair in visit.request.key_values)]
        met += [("segment", name) for name in self._segments if visit.segments.has(name)]
        if country := visit.place.country:
            met.append(("country", country_code(country)))
        return met


def _is_segment(condition: Condition) -> bool:
    return condition[:1] == ("segment",)


def _competes_by_itself(campaign: Campaign) -> bool:
    """Any other campaign's ads are in the auction only when the strategy proposes them."""
    bought = campaign.placements or campaign.segments
    return campaign.priority != AUCTION or campaign.pricing == CPM or bool(bought)


def _conditions(campaign: Campaign) -> set[Condition]:
    """A slot that the campaign wants meets at least one of these."""
    if campaign.key_values:
        key, wanted = next(iter(campaign.key_values.items()))
        return {("keyValue", *pair) for pair in pairs_of({key: wanted})}
    if campaign.segments:
        return {("segment", name) for name in campaign.segments}
    return {("country", country_code(name)) for name in campaign.countries} or {_ANY}
