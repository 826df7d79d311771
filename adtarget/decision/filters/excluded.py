from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The caller asked to leave the ad out."""
    return "exclude" if ad.id in visit.request.excluded else None
