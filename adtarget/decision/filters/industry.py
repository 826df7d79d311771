from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The caller confined the ads to another industry."""
    wanted = visit.industry
    return "adHy" if wanted and ad.industry.casefold() != wanted.casefold() else None
