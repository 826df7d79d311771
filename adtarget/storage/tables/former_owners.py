"""META: a row `owner:<ad id> <time>` for each time that an ad was moved or deleted.

An event names its own merchant and industry, unless its ad was not in the catalogue yet or the
first release stored it. These rows keep the figures of such events from moving with the ad.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from adtarget.domain.ads import Ad
from adtarget.domain.billing import Deal
from adtarget.domain.times import Clock
from adtarget.storage.stores.base import Store
from adtarget.storage.tables.meta import Meta


class Tenure(NamedTuple):
    """The deal of the events that arrived after `since`, and up to `until`."""

    since: int
    until: int
    deal: Deal


class FormerOwners:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._meta = Meta(store, "owner:")
        self._clock = clock

    def note(self, old: Mapping[str, Ad], new: Mapping[str, Ad]) -> None:
        """Call this before the old ads are replaced by the new."""
        now = self._clock.now()
        moved = (ad for ad in old.values() if _owner(ad) != _owner(new.get(ad.id)))
        if rows := {f"{ad.id} {now:013}": Deal.of(ad).encode() for ad in moved}:
            self._meta.put(rows)

    def by_ad(self) -> dict[str, list[Tenure]]:
        tenures: dict[str, list[Tenure]] = defaultdict(list)
        for name, cell in self._meta.all().items():
            ad_id, _, until = name.rpartition(" ")
            since = tenures[ad_id][-1].until if tenures[ad_id] else -1
            tenures[ad_id].append(Tenure(since, int(until), Deal.decode(cell)))
        return dict(tenures)


def _owner(ad: Ad | None) -> tuple[str, str] | None:
    return ad and (ad.merchant, ad.industry.casefold())
