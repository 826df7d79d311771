from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """One more click would pass the total or the daily budget."""
    return visit.account_of(ad.id).refusal(ad, visit.day, ad.money)
