"""ADVERT: one row of readable text for each ad."""

import logging
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from datetime import tzinfo

from adtarget.domain import values
from adtarget.domain.ads import AD_FIELDS, Ad, ad_fields, parse_ad
from adtarget.domain.campaigns import Campaign
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import parse_field
from adtarget.storage.stores.base import Row, Store
from adtarget.storage.tables.cells import oldest_first, qualifier
from adtarget.storage.tables.layout import ADVERT

log = logging.getLogger(__name__)

_COLUMNS = {name: f"adProperty:{name}".encode() for name in AD_FIELDS if name != "adId"}
_NAMES = {column: name for name, column in _COLUMNS.items()}


class Adverts:
    def __init__(
        self, store: Store, zone: tzinfo, find_campaign: Callable[[str], Campaign | None]
    ) -> None:
        self._store = store
        self._zone = zone
        self._find_campaign = find_campaign
        self._reported: dict[bytes, str] = {}
        self.before_change: list[Callable[[Mapping[str, Ad], Mapping[str, Ad]], None]] = []
        """Each is given the ads as they are and as they will be, by id."""

    def parse(self, given: Mapping[str, object]) -> Ad:
        return parse_ad(given, self._zone, self._find_campaign)

    def get(self, ids: Collection[str]) -> dict[str, Ad]:
        rows = self._store.get(ADVERT, [ad_id.encode() for ad_id in ids])
        return {ad.id: ad for ad in self._readable(rows.items())}

    def scan(self) -> Iterator[Ad]:
        return self._readable(self._store.scan(ADVERT))

    def count(self) -> int:
        return sum(1 for _ in self._store.scan(ADVERT))

    def merchants(self) -> set[str]:
        names = {_cells(row).get("comp", b"") for _, row in self._store.scan(ADVERT)}
        return {name.decode(errors="replace").strip() for name in names}

    def unreadable(self) -> list[str]:
        """What was wrong with each row that has been skipped."""
        return list(self._reported.values())

    def stored_fields(self, ids: Collection[str]) -> dict[str, dict[str, str]]:
        """The rows' text, whether or not it makes a valid ad, so that a merge can mend it."""
        rows = self._store.get(ADVERT, [ad_id.encode() for ad_id in ids])
        return {
            key.decode(): {
                name: text.decode(errors="replace") for name, text in _cells(row).items()
            }
            for key, row in rows.items()
        }

    def put(self, ads: Collection[Ad], only: Mapping[str, Container[str]] | None = None) -> None:
        """Write each ad's fields at once, or `only` those named for its id.

        A merge names its fields, so that it cannot undo someone else's change to the others.
        """
        held = self._store.get(ADVERT, [ad.id.encode() for ad in ads])
        self.tell_of_change({ad.id: ad for ad in self._readable(held.items())}, ads)
        changes = {}
        for ad in ads:
            key = ad.id.encode()
            # Emptied and not deleted: a delete would hide a value set again in its millisecond.
            cells = {column: b"" for column in held.get(key, ()) if _field_of(column)}
            for name, value in ad_fields(ad).items():
                if name != "adId":
                    text = values.names_as_text(value) if isinstance(value, tuple) else str(value)
                    cells[_COLUMNS[name]] = text.encode()
            named = _COLUMNS if only is None else only[ad.id]
            changes[key] = {c: value for c, value in cells.items() if qualifier(c) in named}
        self._store.put(ADVERT, changes)

    def delete(self, ad_id: str) -> None:
        self.tell_of_change(self.get([ad_id]), ())
        self._store.delete(ADVERT, [ad_id.encode()])

    def tell_of_change(self, old: Mapping[str, Ad], new: Collection[Ad]) -> None:
        for listener in self.before_change:
            listener(old, {ad.id: ad for ad in new})

    def _readable(self, rows: Iterable[tuple[bytes, Row]]) -> Iterator[Ad]:
        for key, row in rows:
            try:
                ad = self._parse(key, row)
            except Invalid as error:
                problem = f"ADVERT row {key.decode(errors='replace')!r} is skipped: {error}"
                if self._reported.get(key) != problem:
                    self._reported[key] = problem
                    log.warning("%s", problem)
            else:
                self._reported.pop(key, None)
                yield ad

    def _parse(self, key: bytes, row: Row) -> Ad:
        cells = _cells(row) | {"adId": key}
        given = {name: parse_field(name, _utf8, text) for name, text in cells.items()}
        ad = self.parse(given)
        if ad.id != given["adId"]:
            raise Invalid("adId", "has spaces around it", given["adId"])
        return ad


def _utf8(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8") from None


def _field_of(column: bytes) -> str | None:
    name = qualifier(column)
    return name if name in _COLUMNS and column.startswith(b"adProperty:") else None


def _cells(row: Row) -> dict[str, bytes]:
    if row.keys() <= _NAMES.keys():
        return {_NAMES[column]: value for column, (value, _) in row.items()}
    return {name: value for column, (value, _) in oldest_first(row) if (name := _field_of(column))}
