from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad is larger than the slot. One with no size fits any slot."""
    size = visit.request.size
    return "size" if size and ((ad.width or 0) > size[0] or (ad.height or 0) > size[1]) else None
