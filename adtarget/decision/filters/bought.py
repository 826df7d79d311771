from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The visitor has just bought the product. `industry` promises every ad of the industry."""
    return "bought" if visit.strategy != "industry" and ad.id in visit.bought else None
