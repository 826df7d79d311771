"""Where an address is, from a database in MaxMind's format."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import maxminddb

from adtarget.domain.errors import Problem
from adtarget.domain.events import Event
from adtarget.domain.places import Place


class GeoLocator:
    def __init__(self, path: Path | None) -> None:
        try:
            self._database = path and maxminddb.open_database(path)
        except (OSError, maxminddb.InvalidDatabaseError) as error:
            raise Problem(f"ADTARGET_GEOIP is not a MaxMind database: {error}") from None
        self.locate = lru_cache(65_536)(self._locate)

    def placed(self, event: Event) -> Event:
        """The event, with the area and country of its address where it gives none."""
        if not (self._database and event.ip) or (event.area and event.country):
            return event
        place = self.locate(event.ip)
        return event.replace(area=event.area or place.area, country=event.country or place.country)

    def _locate(self, address: str) -> Place:
        if not self._database or (":" in address and self._database.metadata().ip_version == 4):
            return Place()
        found: Any = self._database.get(address.partition("/")[0]) or {}
        area: Any = found.get("city") or next(iter(found.get("subdivisions", ())), {})
        return Place(area.get("names", {}).get("en"), found.get("country", {}).get("iso_code"))
