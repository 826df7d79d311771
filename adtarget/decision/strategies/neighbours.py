from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.strategies.pairs import paired_with
from adtarget.decision.visit import Visit


class Neighbours(Strategy):
    """Ads liked, clicked or purchased by visitors who share an ad with this one, less their own."""

    name = "neighbours"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        own = visit.recent_ads("like", "click", "purchase")
        seeds = dict.fromkeys(own[:10], 1)
        return paired_with(self.name, "chosen_with", seeds, visit, catalogue, set(own))
