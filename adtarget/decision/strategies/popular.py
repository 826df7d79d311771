from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.visit import Visit


class Popular(Strategy):
    """The most clicked ads, with recent clicks counting more."""

    name = "popular"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        if snapshot := visit.snapshot:
            key = f"adHy:{visit.industry.casefold()}" if visit.industry else "all"
            for ad_id, score in snapshot.named(snapshot.scored("popular", key)):
                if ad := catalogue.get(ad_id):
                    yield Candidate(ad, self.name, round(score, 6), {"weighedClicks": score})
