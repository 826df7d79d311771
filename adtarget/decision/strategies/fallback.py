from collections.abc import Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit


def most_profitable(visit: Visit, catalogue: Catalogue) -> Iterator[Candidate]:
    """The source of ads for when a strategy has none that is eligible."""
    for ad in catalogue.in_industries(visit.industries):
        yield Candidate(ad, "fallback", None, {"rankedBy": "adMoney"})
