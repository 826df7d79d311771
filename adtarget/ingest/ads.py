"""Imports ads. What the file leaves out is unchanged, and an empty cell clears its field."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from adtarget.catalogue.checks import warn_of_unused_price
from adtarget.catalogue.editor import catalogue_full
from adtarget.catalogue.index import TOPIC, same_ad
from adtarget.catalogue.names import MerchantSpellings
from adtarget.domain import limits, values
from adtarget.domain.ads import Ad, ad_fields
from adtarget.domain.errors import Invalid, shorten
from adtarget.domain.fields import is_blank, parse_field
from adtarget.domain.places import warn_unless_country
from adtarget.domain.warnings import warn
from adtarget.ingest.ad_columns import ADS
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.adverts import Adverts
from adtarget.storage.tables.feed import ChangeFeed


class AdLoader:
    schema = ADS

    def __init__(self, adverts: Adverts, feed: ChangeFeed, dry_run: bool = False) -> None:
        self._adverts = adverts
        self._feed = feed
        self._dry_run = dry_run
        self._free_places = limits.CATALOGUE_ADS - adverts.count()
        self._merchants = MerchantSpellings(adverts.merchants())
        self._unknown_campaigns: Counter[str] = Counter()

    def parse(self, fields: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
        if is_blank(fields.get("adId")):
            raise Invalid("adId", "is required")
        return parse_field("adId", values.name, fields["adId"]), fields

    def store(self, items: Sequence[tuple[str, Mapping[str, object]]]) -> list[bool | Invalid]:
        stored: dict[str, Mapping[str, object]] = {}
        stored.update(self._adverts.stored_fields({ad_id for ad_id, _ in items}))
        changed: dict[str, Ad] = {}
        given_fields: dict[str, set[str]] = defaultdict(set)
        outcomes: list[bool | Invalid] = []
        for ad_id, fields in items:
            try:
                ad = self._merge(ad_id, stored.get(ad_id), fields)
            except Invalid as error:
                outcomes.append(error)
                continue
            outcomes.append(ad is not None)
            if ad:
                changed[ad_id], stored[ad_id] = ad, ad_fields(ad)
                given_fields[ad_id].update(fields)
        if not self._dry_run:
            self._adverts.put(changed.values(), only=given_fields)
        return outcomes

    def finish(self) -> None:
        if unknown := self._unknown_campaigns:
            warn(
                f"campaignId was not read on {unknown.total():,} of the lines, since there is no"
                f' such campaign, as with "{next(iter(unknown))}". No campaign\'s budget or rules'
                " were put on those ads: create the campaigns, and load the file again"
            )
        if not self._dry_run:
            wait_for_workers(self._feed, self._feed.publish(TOPIC))

    def _merge(
        self, ad_id: str, stored: Mapping[str, object] | None, fields: Mapping[str, object]
    ) -> Ad | None:
        """The ad with the fields merged in, or None if they change nothing."""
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
            if same_ad(ad, self._adverts.parse({**stored, "adId": ad_id})):
                return None
        return ad

    def _parse(self, stored: Mapping[str, object], fields: Mapping[str, object]) -> Ad:
        """A row that is whole without its unknown campaign loads, as in the first release.

        Another product's export, such as a Google Ads report, has campaign ids of its own.
        """
        try:
            return self._adverts.parse({**stored, **fields})
        except Invalid as error:
            if error.field == "campaignId":
                others = {name: value for name, value in fields.items() if name != "campaignId"}
                with suppress(Invalid):
                    ad = self._adverts.parse({**stored, **others})
                    self._unknown_campaigns[shorten(fields["campaignId"])] += 1
                    return ad
            raise
