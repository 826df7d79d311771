"""Where an address is, from a database in MaxMind's format."""

from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import maxminddb

from adtarget.domain.errors import Problem
from adtarget.domain.events import Event
from adtarget.domain.places import Place
from adtarget.domain.warnings import warn

_RECORDS_TRIED = 1000


class GeoLocator:
    def __init__(self, path: Path | None) -> None:
        try:
            self._database = path and maxminddb.open_database(path)
            sample = islice(self._database or (), _RECORDS_TRIED)
            has_places = any(_place_in(record) != Place() for _, record in sample)
        except (OSError, maxminddb.InvalidDatabaseError) as error:
            raise Problem(f"ADTARGET_GEOIP is not a MaxMind database: {error}") from None
        if self._database and not has_places:
            warn(
                f"ADTARGET_GEOIP is a {self._database.metadata().database_type} database, whose"
                " first records name no city or country; use a city or a country database"
            )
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
        return _place_in(self._database.get(address.partition("/")[0]))


def _place_in(record: Any) -> Place:
    return Place(_area_in(record), _country_in(record))


def _area_in(record: Any) -> str | None:
    """The city, or else the region. MaxMind nests its records, and IPinfo and others do not."""
    match record:
        case {"city": {"names": {"en": str(name)}} | str(name)} if name:
            return name
        case {"subdivisions": [{"names": {"en": str(name)}}, *_]}:
            return name
        case {"region": str(name)} | {"state1": str(name)} if name:
            return name
    return None


def _country_in(record: Any) -> str | None:
    """In a flat record that has `country_code`, `country` is the name."""
    match record:
        case {"country_code": str(code)} | {"country": {"iso_code": str(code)} | str(code)}:
            return code or None
    return None
