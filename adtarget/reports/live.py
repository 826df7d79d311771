"""The live figures, as one report."""

from adtarget.reports.query import Report, ReportQuery
from adtarget.tracking.sketches.live import LiveFigures


def live(figures: LiveFigures, asked: ReportQuery) -> Report:
    days = str(asked.first_day or "1970-01-01"), str(asked.last_day or "9999-12-31")
    return {
        "estimated": True,
        "visitors": figures.visitors(days, asked.ads, asked.industries),
        "trending": figures.trending(),
        "sources": figures.sources(days),
        "secondsToClick": figures.waits("toClick", days),
        "secondsToPurchase": figures.waits("toPurchase", days),
        "rows": figures.totals(days),
    }
