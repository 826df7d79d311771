"""The figures of the delivery report, as the console's pages add them up and list them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from adtarget.reports.query import Report, ReportQuery
from adtarget.web.console.listing import Column
from adtarget.web.console.periods import Period, each_day, short_day
from adtarget.web.context import app

FIGURES = [
    Column("impressions", "Impressions", "number", on_phone=False),
    Column("clicks", "Clicks", "number"),
    Column("billedClicks", "Billed clicks", "number", on_screen=False),
    Column("clickRate", "Click rate", "percent", on_phone=False),
    Column("conversions", "Orders", "number", on_phone=False),
    Column("revenue", "Sales", "money", on_phone=False),
    Column("spend", "Spend", "money"),
]


class Daily(NamedTuple):
    """Every day of a period, with zeros where nothing was delivered."""

    labels: list[str]
    rows: list[Report]

    def of(self, figure: str) -> list[Any]:
        return [row[figure] for row in self.rows]


def delivered(query: ReportQuery, *by: str) -> list[Report]:
    rows: list[Report] = app.analysis.reports["delivery"](query._replace(by=by))["rows"]
    return rows


def daily(period: Period, comp: str | None = None) -> Daily:
    found = {row["day"]: row for row in delivered(ReportQuery(*period, comp), "day")}
    days = each_day(period)
    return Daily(list(map(short_day, days)), [found.get(str(day)) or summed([]) for day in days])


def most_spent(query: ReportQuery, by: str, most: int = 8) -> list[Report]:
    rows = delivered(query, by)
    return sorted(rows, key=lambda row: (-Decimal(row["spend"]), -row["clicks"]))[:most]


def summed(rows: Sequence[Report]) -> Report:
    counts, amounts = ("impressions", "clicks", "billedClicks", "conversions"), ("spend", "revenue")
    return {name: sum(row[name] for row in rows) for name in counts} | {
        name: sum(Decimal(row[name]) for row in rows) for name in amounts
    }
