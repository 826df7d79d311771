from collections.abc import Collection, Iterator

from adtarget.catalogue.index import Catalogue
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit


def most_profitable(
    visit: Visit, catalogue: Catalogue, stopped: Collection[str] = ()
) -> Iterator[Candidate]:
    """The source of ads for when a strategy has none that is eligible, less `stopped` campaigns."""
    ads = catalogue.videos() if visit.request.video else catalogue.in_industries(visit.industries)
    for ad in ads:
        if ad.campaign_id not in stopped:
            yield Candidate(ad, "fallback", None, {"rankedBy": "adMoney"})
