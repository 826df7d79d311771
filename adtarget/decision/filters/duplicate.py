from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad is in this answer already."""
    return "duplicate" if ad.id in visit.page.ads else None
