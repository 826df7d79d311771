"""Figures for the console, computed in the build so that its pages need no query."""

from decimal import Decimal
from itertools import groupby, islice
from typing import Any

from adtarget.domain import times
from adtarget.domain.billing import money_text
from adtarget.offline.audience import counted
from adtarget.offline.steps.job import Job
from adtarget.reports.delivery import compare_arms

DELIVERY_DAYS = 30
_AUDIENCES = ("country", "area", "gender", "ageGroup", "industry")
_SUMS = "sum(impressions), sum(clicks), sum(first_clicks), sum(billed), sum(spend)"


def summarise(job: Job) -> None:
    engine, put = job.engine, job.output.put_json
    for name in _AUDIENCES:
        put("audience", name, counted(engine, [name], 0, job.until)[:50])

    pairs = engine.rows("SELECT * FROM basket_pairs ORDER BY lift DESC, a, b LIMIT 50")
    put("summary", "baskets", pairs)

    # `job.until` is the time of the newest event that is not an impression. Include newer ones.
    engine.run(
        "delivered", since=job.until - DELIVERY_DAYS * times.DAY, until=job.until + times.HOUR
    )
    by_arm = engine.rows(
        f"SELECT arm, {_SUMS} FROM delivered WHERE arm <> '' GROUP BY 1 ORDER BY 1"
    )
    arms = [{"arm": arm} | _figures(*sums) for arm, *sums in by_arm]
    compare_arms(arms)
    put("summary", "arms", arms)

    rows = engine.stream(f"""
        SELECT merchant, ad_id, {_SUMS} FROM delivered
        GROUP BY GROUPING SETS ((merchant), (merchant, ad_id))
        ORDER BY merchant, ad_id IS NOT NULL, sum(spend) DESC, sum(clicks) DESC, ad_id
    """)
    for merchant, own in groupby(rows, lambda row: row[0]):
        total, *ads = [{"adId": row[1]} | _figures(*row[2:]) for row in islice(own, 51)]
        put("delivery", merchant, {"total": total, "ads": ads, "days": DELIVERY_DAYS})


def _figures(
    impressions: int, clicks: int, first: int, billed: int, spend: Decimal
) -> dict[str, Any]:
    return {
        "impressions": impressions,
        "clicks": clicks,
        "billedClicks": billed,
        "clickRate": first / impressions if impressions else None,
        "spend": money_text(spend),
    }
