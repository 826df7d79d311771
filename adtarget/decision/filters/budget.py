from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad
from adtarget.domain.billing import unit_cost


def refusal(ad: Ad, visit: Visit) -> str | None:
    """One more charge would pass the ad's own total or daily budget."""
    if ad.budget is None and ad.daily_budget is None:
        return None
    return visit.account_of(ad.id).refusal(ad, visit.day, unit_cost(ad.pricing, visit.bid_of(ad)))
