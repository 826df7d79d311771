"""Figures for the console, computed in the build so that its pages need no query."""

from decimal import Decimal
from typing import Any

from adtarget.domain import times
from adtarget.domain.billing import money_text
from adtarget.offline.audience import counted
from adtarget.offline.steps.job import Job
from adtarget.reports.delivery import compare_arms

_EXPERIMENT_DAYS = 30
_MOST_PAIRS = 5000
_AUDIENCES = ("country", "area", "gender", "ageGroup", "industry")


def summarise(job: Job) -> None:
    engine, put = job.engine, job.output.put_json
    for name in _AUDIENCES:
        put("audience", name, counted(engine, [name], 0, job.until))

    pairs = engine.rows(f"SELECT * FROM basket_pairs ORDER BY lift DESC, a, b LIMIT {_MOST_PAIRS}")
    put("summary", "baskets", pairs)
    [(found,)] = engine.rows("SELECT count(*) FROM basket_pairs")
    [(orders,)] = engine.rows("SELECT count(DISTINCT order_id) FROM basket_lines")
    put("summary", "basketCounts", {"pairs": found, "orders": orders})

    # The days have no end, since `job.until` overlooks impressions, which may be the newest events.
    engine.run("arms", since=job.until - _EXPERIMENT_DAYS * times.DAY)
    by_arm = engine.rows("SELECT * FROM arms ORDER BY arm")
    arms = [{"arm": arm} | _figures(*sums) for arm, *sums in by_arm]
    compare_arms(arms)
    put("summary", "arms", arms)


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
