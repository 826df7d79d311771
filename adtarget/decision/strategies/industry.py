from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate, Strategy
from adtarget.decision.visit import Visit


class SameIndustry(Strategy):
    """Ads of the industry that the visitor last clicked, most profitable first."""

    name = "industry"

    def propose(self, visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
        if last := visit.last_click:
            evidence = {"clicked": last.ad.id, "adHy": last.ad.industry}
            for ad in catalogue.in_industry(last.ad.industry):
                yield Candidate(ad, self.name, None, evidence)
