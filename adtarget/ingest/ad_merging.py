"""Merges rows into ads, whether they come from a file or over HTTP."""

from contextlib import suppress

from adtarget.catalogue.checks import warn_of_unused_price
from adtarget.catalogue.editor import catalogue_full
from adtarget.catalogue.index import TOPIC, same_ad
from adtarget.catalogue.names import MerchantSpellings
from adtarget.domain import limits
from adtarget.domain.ads import Ad, ad_columns, as_ad_changes
from adtarget.domain.errors import Invalid
from adtarget.domain.places import warn_unless_country
from adtarget.ingest.ad_draft import Draft
from adtarget.ingest.merging import Fields, MergingLoader
from adtarget.storage.tables.adverts import Adverts
from adtarget.storage.tables.feed import ChangeFeed


class AdMerger(MergingLoader[Ad]):
    def __init__(
        self,
        adverts: Adverts,
        feed: ChangeFeed,
        ad_count: int,
        merchants: MerchantSpellings,
        draft: Draft | None = None,
    ) -> None:
        """Changes go to the draft if there is one, and otherwise to the store."""
        super().__init__(draft or adverts, "adId", feed, TOPIC, dry_run=False)
        self._adverts = adverts
        self._free_places = limits.CATALOGUE_ADS - ad_count
        self._merchants = merchants

    def fields_of(self, item: Ad) -> Fields:
        return ad_columns(item)

    def settled(self, stored: Fields | None, fields: Fields) -> Fields:
        return as_ad_changes(fields)

    def merged(self, stored: Fields | None, fields: Fields) -> Ad | None:
        ad = as_given = self._parse(stored or {}, fields)
        if ad.campaign:
            warn_of_unused_price(ad)
        else:
            ad = ad._replace(merchant=self._merchants.of(ad.merchant))
        for country in ad.countries:
            warn_unless_country(country)
        if stored is None:
            if self._free_places <= 0:
                raise catalogue_full()
            self._free_places -= 1
            return ad
        # Most rows of a nightly file repeat the stored text, which need not be parsed again.
        if ad == as_given and _repeats(stored, fields):
            return None
        with suppress(Invalid):
            if same_ad(ad, self._adverts.parse({**stored, "adId": ad.id})):
                return None
        return ad

    def _parse(self, stored: Fields, fields: Fields) -> Ad:
        return self._adverts.parse({**stored, **fields})


def _repeats(stored: Fields, fields: Fields) -> bool:
    # A blank `custom` clears columns of other names.
    return "custom" not in fields and all(
        name == "adId" or stored.get(name, "") == value for name, value in fields.items()
    )
