from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad fails a demand of the slot, such as the floor of a bid request."""
    return visit.slot_rule(ad, visit) if visit.slot_rule else None
