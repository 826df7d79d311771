from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import paired_with
from adtarget.decision.visit import Visit


class Related(Strategy):
    """What visitors viewed and purchased along with the ads on the page, or else in the history."""

    name = "related"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        ads = visit.request.viewing or visit.recent_ads("view", "click", "purchase")[:5]
        return paired_with(self.name, "related", dict.fromkeys(ads, 1), visit, catalogue, ads)
