from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.domain.billing import schedule_refusal


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad is paused, has not started, or has ended."""
    return schedule_refusal(ad, visit.now)
