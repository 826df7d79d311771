"""The delivery and charges reports. Both scan the ledger, so they are exact and current."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.billing import ZERO
from adtarget.domain.events import NOT_A_PERSON
from adtarget.reports.intervals import difference, wilson
from adtarget.reports.query import Report, ReportQuery
from adtarget.storage.tables.ledger import Ledger, StoredEvent
from adtarget.visitors.erasure_filter import ErasureFilter


@dataclass(slots=True)
class _Totals:
    impressions: int = 0
    clicks: int = 0
    valid_clicks: int = 0
    """The clicks that count toward the click rate: by a person, and not repeats or floods."""
    billed: int = 0
    spend: Decimal = ZERO
    unbilled: Counter[str] = field(default_factory=Counter)

    def add(self, stored: StoredEvent) -> None:
        by_a_person = stored.event.flag not in NOT_A_PERSON
        if stored.event.type == "impression":
            self.impressions += by_a_person
            return
        self.clicks += 1
        if reason := stored.why_unbilled:
            self.unbilled[reason] += 1
        else:
            self.billed += 1
            self.spend += Decimal(stored.bill.amount or 0)
        self.valid_clicks += by_a_person and reason not in ("repeat", "flood")

    def figures(self) -> Report:
        return {
            "impressions": self.impressions,
            "clicks": self.clicks,
            "billedClicks": self.billed,
            "clickRate": round(self.valid_clicks / self.impressions, 6)
            if self.impressions
            else None,
            "spend": format(self.spend, "f"),
            "unbilled": dict(sorted(self.unbilled.items())),
        }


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
    clock: times.Clock
    currency: str

    def delivery(self, query: ReportQuery) -> Report:
        group_values: dict[str, Callable[[StoredEvent], str | None]] = {
            "adId": lambda stored: stored.event.ad_id,
            "comp": self._merchant,
            "adHy": self._industry,
            "placement": lambda stored: stored.event.placement,
            "strategy": lambda stored: stored.event.strategy,
            "arm": lambda stored: stored.event.arm,
            "day": lambda stored: self.clock.day(stored.event.time),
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

    def charges(self, query: ReportQuery) -> Report:
        billed = [stored for stored in self._events(query) if not stored.why_unbilled]
        billed.sort(key=lambda stored: (stored.event.time, stored.key))
        rows = [
            {
                "id": stored.key.decode(),
                "time": times.iso(stored.event.time),
                "adId": stored.event.ad_id,
                "comp": stored.bill.comp,
                "placement": stored.event.placement,
                "amount": stored.bill.amount,
            }
            for stored in billed
        ]
        total = sum((Decimal(stored.bill.amount or 0) for stored in billed), ZERO)
        return {"currency": self.currency, "total": format(total, "f"), "rows": rows}

    def _events(self, query: ReportQuery) -> Iterator[StoredEvent]:
        for stored in self.ledger.scan(*query.span(self.clock)):
            if (
                stored.event.type in ("click", "impression")
                and (not query.comp or self._merchant(stored) == query.comp)
                and self.erasures.stored(stored)
            ):
                yield stored

    def _merchant(self, stored: StoredEvent) -> str | None:
        ad = self.catalogue.get(stored.event.ad_id or "")
        return stored.bill.comp or (ad.merchant if ad else None)

    def _industry(self, stored: StoredEvent) -> str | None:
        ad = self.catalogue.get(stored.event.ad_id or "")
        name = stored.bill.industry or (ad.industry if ad else None)
        return name and self.catalogue.spelling_of(name)
