"""The `live` report: estimates from the sketches, without reading the ledger."""

from collections import Counter

from adtarget.domain.billing import money_text
from adtarget.domain.campaign_account import CampaignAccount
from adtarget.reports.query import Report, ReportQuery
from adtarget.tracking.sketches.live import LiveFigures


def live(figures: LiveFigures, query: ReportQuery) -> Report:
    days = str(query.first_day or "1970-01-01"), str(query.last_day or "9999-12-31")
    return {
        "estimated": True,
        "visitors": figures.visitors(days, query.ads, query.industries),
        "trending": figures.trending(),
        "sources": figures.sources(days),
        "secondsToClick": figures.waits("toClick", days),
        "secondsToPurchase": figures.waits("toPurchase", days),
        "rows": figures.totals(days),
    }


def campaign_totals(account: CampaignAccount, counts: Counter[str]) -> Report:
    return {
        # The counts lack a killed worker's last second. The account is exact, where it counts.
        "impressions": max(counts["impression"], account.impressions),
        "clicks": counts["click"],
        "conversions": counts["conversion"],
        "spend": money_text(account.total),
    }
