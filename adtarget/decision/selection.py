"""The select stage: fills the places that were asked for, and notes why the other ads left."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from adtarget.decision.filters import campaign, first_refusal
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit

EXPLAINED = 1000


class Selection:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.ads: list[Candidate] = []
        self.dropped: dict[str, str] = {}
        """Under `explain`, the rule that dropped each ad."""
        self.contenders: set[str | None] = set()
        """The campaigns of the ads that passed the filters."""
        self.bid_too_low: set[str | None] = set()
        """Those of the proposed ads that were not filtered, since they could not have won."""
        self.skipped = 0
        """How many ads the request's `offset` has passed over."""
        self._by_merchant: Counter[str] = Counter()

    @property
    def places_left(self) -> int:
        return self.visit.request.limit - len(self.ads)

    def eligible(self, source: Iterable[Candidate]) -> Iterator[Candidate]:
        """The filter stage."""
        for candidate in source:
            if rule := first_refusal(candidate.ad, self.visit):
                self.drop(candidate, rule)
            else:
                self.contenders.add(candidate.ad.campaign_id)
                yield candidate

    def fill(self, ranked: Iterable[Candidate]) -> None:
        """Reading stops when the places are full, so later ads cost nothing."""
        ranked = iter(ranked)
        while self.places_left and (candidate := next(ranked, None)):
            self.offer_place(candidate)
        if self.visit.request.explain:
            # Read on, so that the filters also report on ads further down.
            list(islice(ranked, EXPLAINED))

    def offer_place(self, candidate: Candidate) -> None:
        ad, most = candidate.ad, self.visit.placement.max_per_merchant
        if self.skipped < self.visit.request.offset:
            self.skipped += 1
        elif most and self._by_merchant[ad.merchant] >= most:
            self.drop(candidate, "maxPerMerchant")
        # Ads chosen since this one passed the filters may have used up its cap or its budget.
        elif self.visit.page.campaigns[ad.campaign_id or ""] and (
            rule := campaign.refusal(ad, self.visit)
        ):
            self.drop(candidate, rule)
        elif ad.id not in self.visit.page.ads:
            self.ads.append(candidate)
            self.dropped.pop(ad.id, None)
            self._by_merchant[ad.merchant] += 1
            self.visit.page.add(ad)

    def drop(self, candidate: Candidate, rule: str) -> None:
        is_noted = self.visit.request.explain and len(self.dropped) < EXPLAINED
        if is_noted and all(chosen.ad.id != candidate.ad.id for chosen in self.ads):
            self.dropped.setdefault(candidate.ad.id, rule)
