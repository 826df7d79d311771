from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad is larger than the slot, or than each size of its placement. With none, it fits."""
    if ad.media_file:
        return None  # A player scales it.
    sizes = [visit.request.size] if visit.request.size else visit.placement.sizes
    if sizes and not any((ad.width or 0) <= w and (ad.height or 0) <= h for w, h in sizes):
        return "size"
    return None
