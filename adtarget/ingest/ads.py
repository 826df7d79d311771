"""Imports ads."""

from collections import Counter
from contextlib import suppress

from adtarget.catalogue.checks import warn_of_unused_price
from adtarget.catalogue.editor import catalogue_full
from adtarget.catalogue.index import TOPIC, Catalogue, same_ad
from adtarget.catalogue.names import MerchantSpellings
from adtarget.domain import limits
from adtarget.domain.ads import Ad, ad_fields
from adtarget.domain.errors import Invalid, shorten
from adtarget.domain.places import warn_unless_country
from adtarget.domain.warnings import warn
from adtarget.ingest.ad_columns import ADS
from adtarget.ingest.merging import Fields, MergingLoader
from adtarget.storage.tables.feed import ChangeFeed


class AdLoader(MergingLoader[Ad]):
    schema = ADS

    def __init__(self, catalogue: Catalogue, feed: ChangeFeed, dry_run: bool = False) -> None:
        super().__init__(catalogue.adverts, "adId", feed, TOPIC, dry_run)
        self._adverts = catalogue.adverts
        self._free_places = limits.CATALOGUE_ADS - self._adverts.count()
        self._merchants = MerchantSpellings(self._adverts.merchants())
        self._has_campaigns = len(catalogue.campaigns) > 0
        self._unknown_campaigns: Counter[str] = Counter()

    def fields_of(self, item: Ad) -> Fields:
        return ad_fields(item)

    def finish(self) -> None:
        if unknown := self._unknown_campaigns:
            warn(
                f"campaignId was not read on {unknown.total():,} of the lines, since there is no"
                f' such campaign, as with "{next(iter(unknown))}". No campaign\'s budget or rules'
                " were put on those ads: create the campaigns, and load the file again"
            )
        super().finish()

    def merged(self, stored: Fields | None, fields: Fields) -> Ad | None:
        ad = self._parse(stored or {}, fields)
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
        with suppress(Invalid):
            if same_ad(ad, self._adverts.parse({**stored, "adId": ad.id})):
                return None
        return ad

    def _parse(self, stored: Fields, fields: Fields) -> Ad:
        """On a site with no campaigns, a row that is whole without its `campaignId` still loads.

        Another product's export, such as a Google Ads report, has campaign ids of its own.
        """
        try:
            return self._adverts.parse({**stored, **fields})
        except Invalid as error:
            if error.field == "campaignId" and not self._has_campaigns:
                others = {name: value for name, value in fields.items() if name != "campaignId"}
                with suppress(Invalid):
                    ad = self._adverts.parse({**stored, **others})
                    self._unknown_campaigns[shorten(fields["campaignId"])] += 1
                    return ad
            raise
