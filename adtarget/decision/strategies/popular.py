from collections.abc import Iterator
from heapq import merge

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.visit import Visit


class Popular(Strategy):
    """The most clicked ads, with recent clicks counting more."""

    name = "popular"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        if snapshot := visit.snapshot:
            keys = sorted({f"adHy:{name.casefold()}" for name in visit.industries}) or ["all"]
            lists = (snapshot.named(snapshot.scored("popular", key)) for key in keys)
            for ad_id, score in merge(*lists, key=lambda pair: -pair[1]):
                if ad := catalogue.get(ad_id):
                    yield Candidate(ad, self.name, round(score, 6), {"weighedClicks": score})
