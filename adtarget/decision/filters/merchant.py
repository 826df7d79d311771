from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The ad's merchant is paused."""
    merchant = visit.catalogue.merchants.get(ad.merchant)
    return "merchant" if merchant and merchant.status == "paused" else None
