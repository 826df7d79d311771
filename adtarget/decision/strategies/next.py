from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import paired_with
from adtarget.decision.visit import Visit


class Next(Strategy):
    """What visitors clicked after this one's recent ads. The newest of those counts most."""

    name = "next"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        ads = list(dict.fromkeys([*visit.request.viewing, *visit.recent_ads("click")]))[:3]
        seeds = dict(zip(ads, (1, 0.25, 0.1), strict=False))
        return paired_with(self.name, "next", seeds, visit, catalogue, ads[:1])
