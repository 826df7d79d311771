from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The caller confined the ads to other industries."""
    wanted = visit.industries
    return "adHy" if wanted and ad.industry.casefold() not in map(str.casefold, wanted) else None
