from adtarget.decision.visit import Visit
from adtarget.domain.ads import Ad


def refusal(ad: Ad, visit: Visit) -> str | None:
    """The visitor is not known to be where the ad runs."""
    if ad.countries and not visit.place.is_in_countries(ad.countries):
        return "countries"
    return "areas" if ad.areas and not visit.place.is_in_areas(ad.areas) else None
