from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit


class Fallback:
    """The most profitable ads, for when a strategy has none."""

    name = "fallback"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        for ad in catalogue.find(visit.industry):
            yield Candidate(ad, self.name, None, {"rankedBy": "adMoney"})
