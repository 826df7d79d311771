"""Changes to ads that are held in memory, to be shown or stored once a whole file has been read."""

from collections.abc import Collection, Container, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from more_itertools import chunked

from adtarget.catalogue.index import same_ad
from adtarget.domain.ads import Ad, ad_columns
from adtarget.domain.errors import Invalid, shorten
from adtarget.domain.warnings import warn
from adtarget.ingest.merging import Fields
from adtarget.storage.tables.adverts import Adverts

KINDS = ("new", "changed", "paused", "resumed")

# The embedded store has one writer at a time, so clicks wait for as long as one write takes.
_WRITTEN_AT_ONCE = 500


class AdChange(NamedTuple):
    ad_id: str
    kind: str
    """One of `KINDS`. An ad that is paused or resumed may have other changes too."""
    fields: dict[str, tuple[Any, Any]]
    """For each field that differs, its value before and after. None means absent."""


class Draft:
    """Stands in for the table: reads see the changes made so far."""

    def __init__(self, adverts: Adverts) -> None:
        self._adverts = adverts
        self.ads: dict[str, Ad] = {}
        self._before: dict[str, Fields | None] = {}
        self._last_read: Mapping[str, Fields] = {}

    def stored_fields(self, ids: Collection[str]) -> Mapping[str, Fields]:
        self._last_read = self._adverts.stored_fields(ids)
        return {**self._last_read, **{i: ad_columns(self.ads[i]) for i in ids if i in self.ads}}

    def put(self, ads: Collection[Ad], /, only: Mapping[str, Container[str]]) -> None:
        """Takes ads that were merged over the rows of the last `stored_fields`."""
        for ad in ads:
            before = self._before.setdefault(ad.id, self._last_read.get(ad.id))
            self.ads[ad.id] = ad
            # A later row of the file may undo an earlier one.
            if same_ad(ad, self._parsed(ad.id, before)):
                del self.ads[ad.id], self._before[ad.id]

    def changes(self) -> Iterator[AdChange]:
        return map(self._change, self.ads)

    def store(self) -> None:
        """Write the fields that differ. An ad that someone has edited meanwhile is left alone."""
        edited: list[str] = []
        for ids in chunked(self.ads, _WRITTEN_AT_ONCE):
            now = self._adverts.stored_fields(ids)
            edited += [i for i in ids if now.get(i) != self._before[i]]
            only = {i: self._change(i).fields for i in ids if now.get(i) == self._before[i]}
            self._adverts.put([self.ads[i] for i in only], only)
        for ad_id in edited:
            del self.ads[ad_id]
        if edited:
            warn(
                f"{len(edited):,} of the ads were edited while the feed was read, such as"
                f' "{shorten(edited[0])}". They are left as they are until the next load'
            )

    def _change(self, ad_id: str) -> AdChange:
        stored, ad = self._before[ad_id], self.ads[ad_id]
        old = self._parsed(ad_id, stored)
        before, after = ad_columns(old) if old else stored or {}, ad_columns(ad)
        fields = {
            name: (before.get(name), after.get(name))
            for name in {**before, **after}
            if name != "adId" and before.get(name) != after.get(name)
        }
        was_paused, is_paused = before.get("status") == "paused", ad.status == "paused"
        if stored is None or was_paused == is_paused:
            return AdChange(ad_id, "new" if stored is None else "changed", fields)
        return AdChange(ad_id, "paused" if is_paused else "resumed", fields)

    def _parsed(self, ad_id: str, stored: Fields | None) -> Ad | None:
        with suppress(Invalid):
            return self._adverts.parse({**stored, "adId": ad_id}) if stored else None
        return None
