"""Where a visitor is."""

from functools import lru_cache
from typing import NamedTuple


class Place(NamedTuple):
    area: str | None = None
    country: str | None = None

    def is_in_areas(self, areas: tuple[str, ...]) -> bool:
        return (self.area or "").casefold() in map(str.casefold, areas)

    def is_in_countries(self, countries: tuple[str, ...]) -> bool:
        return self.country is not None and _code(self.country) in map(_code, countries)


@lru_cache(2048)
def _code(country: str) -> str:
    """The two-letter code. GeoIP writes GB, OpenRTB writes GBR, and people United Kingdom."""
    import pycountry

    try:
        return str(pycountry.countries.lookup(country).alpha_2)
    except LookupError:
        return "GB" if country.upper() == "UK" else country.upper()
