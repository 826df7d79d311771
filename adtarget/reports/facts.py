"""What the delivery report counts: a fact for each event, or for many that are alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.billing import ZERO, Deal
from adtarget.domain.events import CONVERSION, NOT_A_PERSON, VIDEO_PROGRESS, WIN
from adtarget.domain.stored_event import StoredEvent
from adtarget.storage.tables.former_owners import FormerOwners, Tenure
from adtarget.storage.tables.ledger import Ledger
from adtarget.visitors.erasure_filter import ErasureFilter

# In every zone a day and an hour begin on a quarter of an hour.
QUARTER = 15 * times.MINUTE
_DELIVERED = ("click", "impression", CONVERSION, WIN, *VIDEO_PROGRESS)


class Fact(NamedTuple):
    """Its first fields are named as a report's groups are."""

    adId: str | None
    comp: str | None
    adHy: str | None
    campaignId: str | None
    placement: str | None
    strategy: str | None
    arm: str | None
    query: str | None
    keyword: str | None
    day: str | None
    hour: str | None
    ordered: str | None
    """The key of a click that earned an order."""
    type: str
    unbilled: str | None
    by_a_person: bool
    is_billable: bool
    events: int
    occurrences: int
    conversions: int
    amount: Decimal
    """What was charged or, for a win, what the slot cost."""
    revenue: Decimal


GROUPS = Fact._fields[: Fact._fields.index("ordered")]


@dataclass(frozen=True, slots=True)
class DeliveredEvents:
    ledger: Ledger
    erasures: ErasureFilter
    catalogue: Catalogue
    former_owners: FormerOwners
    clock: times.Clock

    def between(self, start: int, stop: int | None) -> Iterator[StoredEvent]:
        """Each with its deal, unless its ad has never been in the catalogue."""
        former = None
        for stored in self.ledger.scan(start, stop):
            if stored.event.type not in _DELIVERED or not self.erasures.stored(stored):
                continue
            if stored.deal is None:
                former = self.former_owners.by_ad() if former is None else former
                stored = stored._replace(deal=self.missing_deal(stored, former))
            yield stored

    def facts(self, start: int, stop: int | None) -> Iterator[tuple[int, Fact]]:
        """Each with the start of its quarter of an hour."""
        hours: dict[int, str] = {}
        for stored in self.between(start, stop):
            quarter = stored.event.time // QUARTER * QUARTER
            if quarter not in hours:
                hours[quarter] = self.clock.hour(quarter)
            yield quarter, _fact(stored, hours[quarter])

    def missing_deal(self, stored: StoredEvent, former: dict[str, list[Tenure]]) -> Deal | None:
        """For an event stored with none: that of its charge, or of its ad's next known owner."""
        if (bill := stored.bill).amount:
            return Deal(bill.comp or "", bill.industry or "", bill.amount)
        return self.next_deal(stored.event.ad_id or "", stored.arrived, former)

    def next_deal(self, ad_id: str, since: int, former: dict[str, list[Tenure]]) -> Deal | None:
        for tenure in former.get(ad_id, ()):
            if since <= tenure.until:
                return tenure.deal
        return Deal.of(ad) if (ad := self.catalogue.get(ad_id)) else None


def _fact(stored: StoredEvent, hour: str) -> Fact:
    event, deal, earnings = stored.event, stored.deal, (stored.orders or {}).values()
    return Fact(
        adId=event.ad_id,
        comp=deal.comp if deal else None,
        adHy=deal.industry if deal else None,
        campaignId=deal.campaign_id if deal else None,
        placement=event.placement,
        strategy=event.strategy,
        arm=event.arm,
        query=event.query and " ".join(event.query.lower().split()),
        keyword=deal.keyword if deal else None,
        day=hour[:10],
        hour=hour,
        ordered=stored.key.decode() if earnings else None,
        type=event.type,
        unbilled=stored.why_unbilled,
        by_a_person=event.flag not in NOT_A_PERSON,
        is_billable=stored.is_billable,
        events=1,
        occurrences=stored.occurrences,
        conversions=sum(earning.conversions for earning in earnings),
        amount=_amount(stored),
        revenue=sum((earning.revenue for earning in earnings), ZERO),
    )


def _amount(stored: StoredEvent) -> Decimal:
    if stored.event.type == WIN:
        return Decimal(stored.event.value or 0) / 1000
    return Decimal(stored.bill.amount) if stored.bill.amount else ZERO
