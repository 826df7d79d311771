from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import paired_with
from adtarget.decision.visit import Visit


class BoughtWith(Strategy):
    """What shares baskets with the ads in the cart, or else in the history, by lift."""

    name = "bought-with"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        ads = visit.request.viewing or visit.recent_ads("cart", "purchase", "click", "view")[:5]
        return paired_with(self.name, "bought_with", dict.fromkeys(ads, 1), visit, catalogue, ads)
