"""Where a visitor is."""

from typing import NamedTuple


class Place(NamedTuple):
    area: str | None = None
    country: str | None = None
