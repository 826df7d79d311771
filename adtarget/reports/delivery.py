"""The delivery and charges reports. Both scan the ledger, so they are exact and current."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.billing import FREE, ZERO, Deal, money_text
from adtarget.domain.errors import shorten
from adtarget.domain.events import CONVERSION, INVALID_CLICKS, NOT_A_PERSON
from adtarget.domain.orders import Earning
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.warnings import warn
from adtarget.reports.intervals import difference, wilson
from adtarget.reports.query import Report, ReportQuery
from adtarget.storage.tables.former_owners import FormerOwners, Tenure
from adtarget.storage.tables.ledger import Ledger
from adtarget.visitors.erasure_filter import ErasureFilter

_DELIVERED = ("click", "impression", CONVERSION)


@dataclass(slots=True)
class _Totals:
    impressions: int = 0
    clicks: int = 0
    valid_clicks: int = 0
    """The clicks that count toward the click rate: by a person, and not repeats or floods."""
    billed: int = 0
    spend: Decimal = ZERO
    unbilled: Counter[str] = field(default_factory=Counter)
    unbilled_impressions: Counter[str] = field(default_factory=Counter)
    impression_spend: Decimal = ZERO
    conversions: int = 0
    revenue: Decimal = ZERO
    unbilled_conversions: Counter[str] = field(default_factory=Counter)

    def add(self, stored: StoredEvent) -> None:
        count, reason = stored.occurrences, stored.why_unbilled
        by_a_person = stored.event.flag not in NOT_A_PERSON
        if stored.event.type == "impression":
            self.impressions += count * by_a_person
            if reason is None:
                self.impression_spend += Decimal(stored.bill.amount or 0)
            elif not by_a_person or (stored.is_billable and reason != FREE):
                self.unbilled_impressions[reason] += count
            return
        if stored.event.type == CONVERSION:
            if reason:
                self.unbilled_conversions[reason] += 1
            else:
                self.spend += Decimal(stored.bill.amount or 0)
            return
        for earning in (stored.orders or {}).values():
            self.conversions += earning.conversions
            self.revenue += earning.revenue
        self.clicks += count
        if reason:
            self.unbilled[reason] += count
        else:
            self.billed += 1
            self.spend += Decimal(stored.bill.amount or 0)
        self.valid_clicks += by_a_person and reason not in INVALID_CLICKS

    def figures(self) -> Report:
        spend = self.spend + _tidied(self.impression_spend)
        return {
            "impressions": self.impressions,
            "clicks": self.clicks,
            "billedClicks": self.billed,
            "clickRate": round(self.valid_clicks / self.impressions, 6)
            if self.impressions
            else None,
            "spend": format(spend, "f"),
            "unbilled": dict(sorted(self.unbilled.items())),
            "unbilledImpressions": dict(sorted(self.unbilled_impressions.items())),
            "conversions": self.conversions,
            "revenue": money_text(self.revenue),
            "roas": round(float(self.revenue / spend), 6) if spend else None,
            "unbilledConversions": dict(sorted(self.unbilled_conversions.items())),
        }


def _tidied(sum_of_thousandths: Decimal) -> Decimal:
    """400 impressions at 0.0025 come to 1.00, and not to 1.0000."""
    return Decimal(money_text(sum_of_thousandths)) if sum_of_thousandths else ZERO


def compare_arms(rows: list[Report]) -> None:
    """Add 95% intervals to each arm: for its click rate, and for its lead over the first arm."""
    base: tuple[float, list[float]] | None = None
    for row in rows:
        row["interval"] = row["versusFirst"] = None
        if row["arm"] and row["impressions"]:
            rate = min(1, row["clickRate"])
            row["interval"] = wilson(round(rate * row["impressions"]), row["impressions"])
            row["versusFirst"] = base and difference(rate, row["interval"], *base)
            base = base or (rate, row["interval"])


@dataclass(frozen=True, slots=True)
class Delivery:
    ledger: Ledger
    erasures: ErasureFilter
    catalogue: Catalogue
    former_owners: FormerOwners
    clock: times.Clock
    currency: str

    def delivery(self, query: ReportQuery) -> Report:
        group_values: dict[str, Callable[[StoredEvent], str | None]] = {
            "adId": lambda stored: stored.event.ad_id,
            "comp": lambda stored: stored.deal.comp if stored.deal else None,
            "adHy": self._industry,
            "campaignId": lambda stored: stored.deal.campaign_id if stored.deal else None,
            "placement": lambda stored: stored.event.placement,
            "strategy": lambda stored: stored.event.strategy,
            "arm": lambda stored: stored.event.arm,
            "query": lambda stored: _search_term(stored.event.query),
            "keyword": lambda stored: stored.deal.keyword if stored.deal else None,
            "day": lambda stored: self.clock.day(stored.event.time),
            "hour": lambda stored: self.clock.hour(stored.event.time),
        }
        groups = query.groups(list(group_values))
        totals: dict[tuple[str | None, ...], _Totals] = defaultdict(_Totals)
        for stored in self._events(query):
            totals[tuple(group_values[name](stored) for name in groups)].add(stored)
        rows = [
            dict(zip(groups, key, strict=True)) | totals[key].figures()
            for key in sorted(totals, key=lambda key: [(part is None, part or "") for part in key])
        ]
        if groups == ["arm"]:
            compare_arms(rows)
        return {"currency": self.currency, "rows": rows}

    def search_terms(self, query: ReportQuery) -> Report:
        """The queries that ads were shown for, with those that spent the most first."""
        report = self.delivery(query._replace(by=["comp", "campaignId", "query", "keyword"]))
        rows = [row for row in report["rows"] if row["query"]]
        rows.sort(key=lambda row: (-Decimal(row["spend"]), -row["clicks"], -row["impressions"]))
        return report | {"rows": rows}

    def charges(self, query: ReportQuery) -> Report:
        billed = [stored for stored in self._events(query) if stored.bill.amount]
        billed.sort(key=lambda stored: (stored.event.time, stored.key))
        rows = [line for stored in billed for line in _lines(stored)]
        total = sum((Decimal(row["amount"]) for row in rows), ZERO)
        return {"currency": self.currency, "total": format(total, "f"), "rows": rows}

    def orders(self, query: ReportQuery) -> Report:
        """What each click of those days earned from each order, the newest order first."""
        earned = [
            (earning.time, earning, click)
            for click in self._events(query)
            for earning in (click.orders or {}).values()
            if earning.time is not None
        ]
        earned.sort(key=lambda one: (one[0], one[2].key), reverse=True)
        return {"currency": self.currency, "rows": [_order_row(*one) for one in earned]}

    def billed(self, query: ReportQuery) -> Iterator[StoredEvent]:
        """The events whose charges stand."""
        return (stored for stored in self._events(query) if not stored.why_unbilled)

    def _events(self, query: ReportQuery) -> Iterator[StoredEvent]:
        """The delivery that was asked for, each with its deal if it has one."""
        campaign = self.catalogue.campaigns.get_fresh(query.campaign) if query.campaign else None
        if query.campaign and not (campaign and query.comp in (None, "", campaign.merchant)):
            # It may have been deleted, and its events are still reported.
            where = f"of {query.comp}" if query.comp else "in the catalogue"
            warn(f'there is no campaign "{shorten(query.campaign)}" {where}')
        former = self.former_owners.by_ad()
        for stored in self.ledger.scan(*query.span(self.clock)):
            if stored.event.type in _DELIVERED and self.erasures.stored(stored):
                deal = stored.deal or self._missing_deal(stored, former)
                if query.keeps(stored.event.ad_id, deal):
                    yield stored if stored.deal else stored._replace(deal=deal)

    def _industry(self, stored: StoredEvent) -> str | None:
        return self.catalogue.spelling_of(stored.deal.industry) if stored.deal else None

    def _missing_deal(self, stored: StoredEvent, former: dict[str, list[Tenure]]) -> Deal | None:
        """For an event stored with none: that of its charge, or of its ad's next known owner."""
        bill, ad_id = stored.bill, stored.event.ad_id or ""
        if bill.amount:
            return Deal(bill.comp or "", bill.industry or "", bill.amount)
        for tenure in former.get(ad_id, ()):
            if stored.arrived <= tenure.until:
                return tenure.deal
        return Deal.of(ad) if (ad := self.catalogue.get(ad_id)) else None


def _search_term(query: str | None) -> str | None:
    return query and " ".join(query.lower().split())


def _order_row(time: int, earning: Earning, click: StoredEvent) -> Report:
    return {
        "orderId": earning.order_id,
        "time": times.iso(time),
        "comp": click.deal.comp if click.deal else None,
        "campaignId": click.deal.campaign_id if click.deal else None,
        "adId": click.event.ad_id,
        "clickTime": times.iso(click.event.time),
        "conversions": earning.conversions,
        "revenue": money_text(earning.revenue),
    }


def _lines(stored: StoredEvent) -> Iterator[Report]:
    """The charge and, if it was voided, the credit that cancels it."""
    is_visitors_text = stored.deal and stored.deal.undeclared
    line = {
        "id": stored.key.decode(),
        "time": times.iso(stored.event.time),
        "adId": stored.event.ad_id,
        "comp": stored.bill.comp,
        "placement": None if is_visitors_text else stored.event.placement,
        "amount": stored.bill.amount,
    }
    yield line
    if stored.void:
        yield line | {"amount": f"-{stored.void.amount}"}
