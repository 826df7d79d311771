"""Fills a slot in the order of priorities: sponsorship, guaranteed, auction, fallback and house."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from heapq import merge
from itertools import chain, count, islice
from random import Random

from adtarget.billing.conversion_rates import ConversionRates
from adtarget.catalogue.index import Catalogue
from adtarget.decision import auction
from adtarget.decision.campaign_index import RIVALS, CampaignIndex
from adtarget.decision.campaign_rules import targeting_refusal
from adtarget.decision.scoring import by_score
from adtarget.decision.selection import EXPLAINED, Selection
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.strategies.fallback import most_profitable
from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.domain.campaigns import AUCTION, CPM, GUARANTEED, HOUSE, SPONSORSHIP, Campaign
from adtarget.domain.settings import Settings

_PROPOSED_BIDS = 50
"""Beyond the slot's places, how many of the strategy's ads are in the auction."""
_SPARE_ADS = 2
"""A campaign that pays by results enters so many more ads, so that the better ones win."""
_ROUNDING = 1 - 1e-6
"""Two bids that are exactly equal may differ by this much as floats."""
_SPONSORS = 20
_SHUFFLED = 20
# Multiples of this spread evenly between 0 and 1, so a share is met closely over few slots.
_GOLDEN_RATIO = 0.6180339887498949


class _CertainBids:
    """Bids by the thousand, whose worth depends on no click rate."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._by_merchant: dict[str, Decimal] = {}
        self._least = Decimal(0)

    def add(self, campaign: Campaign) -> None:
        if price := _certain_price(campaign):
            self._by_merchant.setdefault(campaign.merchant, price)
            # These merchants could fill the slot, and set its last price.
            if len(prices := sorted(self._by_merchant.values(), reverse=True)) > self._places:
                self._least = prices[self._places]

    def outbid(self, campaign: Campaign) -> bool:
        return (price := _certain_price(campaign)) is not None and price < self._least


def _certain_price(campaign: Campaign) -> Decimal | None:
    return campaign.price if campaign.pricing == CPM and not campaign.keywords else None


class Priorities:
    def __init__(
        self,
        catalogue: Catalogue,
        conversion_rates: ConversionRates,
        settings: Settings,
        random: Random,
    ) -> None:
        self.auction = auction.Auction(conversion_rates)
        self.index = CampaignIndex(
            catalogue, partial(self.auction.estimate, click_rate=settings.click_rate), random
        )
        self._catalogue = catalogue
        self._random = random
        self._slots_of = lru_cache(1000)(lambda placement: count(random.randrange(1000)))

    def fill(self, slot: Selection, proposed: Iterable[Candidate]) -> None:
        request = slot.visit.request
        self._fill_sponsorship(slot)
        self._fill_in_turn(slot, GUARANTEED)
        if slot.places_left or request.explain:
            has_any = self._fill_by_worth(slot, _bidders(proposed))
            if request.fallback and request.candidates is None and (request.auction or not has_any):
                self._fill_from_fallback(slot)
        self._fill_in_turn(slot, HOUSE)

    def _fill_sponsorship(self, slot: Selection) -> None:
        sponsors = list(islice(self._campaigns(slot, SPONSORSHIP), _SPONSORS))
        if not sponsors:
            return
        shares = [1 if campaign.share is None else campaign.share for campaign, _ in sponsors]
        # Where more than the whole was sold, each gives up the same part of its share.
        turn = next(self._slots_of(slot.visit.request.placement))
        point = (turn * _GOLDEN_RATIO % 1) * max(1, sum(shares))
        for share, (_, ads) in zip(shares, sponsors, strict=True):
            if 0 <= point < share:
                slot.fill(ads)
            for candidate in ads:
                slot.drop(candidate, "share")
            point -= share

    def _fill_in_turn(self, slot: Selection, priority: str) -> None:
        explain = slot.visit.request.explain
        if not (slot.places_left or explain):
            return
        for _, ads in islice(self._campaigns(slot, priority), EXPLAINED):
            slot.fill(ads)
            for candidate in ads:
                slot.drop(candidate, "priority")
            if not (slot.places_left or explain):
                return

    def _fill_by_worth(self, slot: Selection, proposed: Iterable[Candidate]) -> bool:
        """Returns whether the strategy had any eligible ad."""
        visit = slot.visit
        if visit.request.candidates is not None:
            listed = list(proposed)
            visit.click_rates_of([candidate.ad for candidate in listed])
            listed.sort(key=lambda candidate: -self._worth(candidate, visit))
            self._fill_by_auction(slot, self._contenders(slot, listed, beyond=len(listed)))
            return True
        bought = self._bought(slot)
        if visit.request.auction:
            own = self._contenders(slot, proposed, bought)
            self._fill_by_auction(slot, chain(own, bought))
        else:
            eligible = iter(by_score(slot.eligible(proposed), visit, self._random))
            own = list(islice(eligible, slot.places_left))
            # The strategy's order is kept, and a bought ad goes before the first that earns less.
            ranked = (bid.candidate for bid in self.auction.ranked(bought, visit))
            both = merge(
                chain(own, eligible), ranked, key=lambda c: -self.auction.bid(c, visit).worth
            )
            slot.fill(both)
        return bool(own)

    def _contenders(
        self,
        slot: Selection,
        source: Iterable[Candidate],
        rivals: Sequence[Candidate] = (),
        beyond: int = _PROPOSED_BIDS,
    ) -> list[Candidate]:
        """Of a source's first ads, the eligible ones that could win a place or set a price."""
        visit, most = slot.visit, slot.places_left + beyond
        worth = partial(self._worth, visit=visit)
        source = iter(source)
        first = list(islice(source, most))
        visit.click_rates_of([candidate.ad for candidate in (*first, *rivals)])
        source = chain(first, source)
        by_merchant = {rival.ad.merchant: worth(rival) for rival in sorted(rivals, key=worth)}
        found = []
        for candidate in islice(slot.eligible(source), most):
            found.append(candidate)
            merchant = candidate.ad.merchant
            by_merchant[merchant] = max(worth(candidate), by_merchant.get(merchant, 0))
            if len(by_merchant) > slot.places_left and not visit.request.explain:
                # These merchants could fill the slot and set its last price: no lower bid matters.
                least = sorted(by_merchant.values(), reverse=True)[slot.places_left] * _ROUNDING
                for other in islice(source, most - len(found)):
                    if worth(other) >= least:
                        found += slot.eligible([other])
                    else:
                        slot.bid_too_low.add(other.ad.campaign_id)
                break
        return found

    def _worth(self, candidate: Candidate, visit: Visit) -> float:
        ad = candidate.ad
        return self.auction.estimate(ad, visit.bid_of(ad), visit.click_rate_of(ad))

    def _bought(self, slot: Selection) -> list[Candidate]:
        """The ads of the highest bidders that compete whatever the strategy proposes."""
        wanted = slot.places_left + RIVALS
        found: list[Candidate] = []
        merchants = set()
        certain = _CertainBids(slot.places_left)
        is_outbid = None if slot.visit.request.explain else certain.outbid
        for campaign, ads in islice(self._campaigns(slot, AUCTION, is_outbid), EXPLAINED):
            found += ads
            certain.add(campaign)
            merchants.add(campaign.merchant)
            # By merchant, since a second price is set by another merchant's bid.
            if len(merchants) >= wanted or len(found) >= wanted + _PROPOSED_BIDS:
                break
        return found

    def _fill_from_fallback(self, slot: Selection) -> None:
        if slot.places_left:
            stopped = self.index.stopped(slot.visit)
            source = _bidders(most_profitable(slot.visit, self._catalogue, stopped))
            if slot.visit.request.auction:
                self._fill_by_auction(slot, self._contenders(slot, source))
            else:
                slot.fill(by_score(slot.eligible(source), slot.visit, self._random))

    def _fill_by_auction(self, slot: Selection, eligible: Iterable[Candidate]) -> None:
        once_each = {candidate.ad.id: candidate for candidate in reversed(list(eligible))}
        bids = self.auction.ranked(once_each.values(), slot.visit)
        lost_to = "outbid" if slot.places_left else "priority"
        for place, bid in enumerate(bids):
            if slot.places_left:
                slot.offer_place(auction.priced(bids, place, slot.visit))
            else:
                slot.drop(bid.candidate, lost_to)

    def _campaigns(
        self, slot: Selection, priority: str, is_outbid: Callable[[Campaign], bool] | None = None
    ) -> Iterator[tuple[Campaign, list[Candidate]]]:
        """Those that want the slot, each with enough eligible ads to fill it."""
        visit = slot.visit
        campaigns = self.index.matching(priority, visit, is_outbid)
        if priority == HOUSE:
            first = list(islice(campaigns, _SHUFFLED))
            campaigns = chain(self._random.sample(first, len(first)), campaigns)
        for campaign in campaigns:
            if visit.request.explain or not targeting_refusal(campaign, visit):
                source = (Candidate(ad, priority) for ad in self._ads_of(campaign, slot))
                wanted = max(1, slot.places_left) + _SPARE_ADS * (
                    priority == AUCTION and campaign.pricing != CPM
                )
                if ads := list(islice(slot.eligible(source), wanted)):
                    yield campaign, ads

    def _ads_of(self, campaign: Campaign, slot: Selection) -> Iterable[Ad]:
        ads: Sequence[Ad] = self._catalogue.in_campaign(campaign.id)
        if (allowed := slot.visit.request.candidates) is not None:
            ads = [ad for ad in ads if ad.id in allowed]
        if len(ads) < 2 or (campaign.priority == AUCTION and ads[0].bid != ads[-1].bid):
            return ads
        # They all pay the same, so they take turns.
        first = self._random.randrange(len(ads))
        return (ads[(first + n) % len(ads)] for n in range(len(ads)))


def _bidders(source: Iterable[Candidate]) -> Iterator[Candidate]:
    return (candidate for candidate in source if candidate.ad.priority == AUCTION)
