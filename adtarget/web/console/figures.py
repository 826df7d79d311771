"""The overview and report pages. By default they read sketches and the snapshot, not the ledger."""

from datetime import date, timedelta
from decimal import Decimal

import orjson
from flask import request
from werkzeug import Response

from adtarget.domain.fields import parse_field
from adtarget.reports.query import ReportQuery, parse_day
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.console.pages import render_page, routes
from adtarget.web.context import app
from adtarget.web.parameters import takes

_OVERVIEW_DAYS = 14
_AUDIENCE_LABELS = {
    "gender": "Gender",
    "ageGroup": "Age group",
    "industry": "Industry",
    "country": "Country",
    "area": "Area",
}


@routes.get("")
def overview() -> Response:
    live = app.figures
    health = {"ads": len(app.catalogue), "waiting": len(app.spool.files())}
    try:
        if app.follower.store_is_slow():
            raise StoreUnavailable("the store is answering too slowly")
        app.analysis.warn_of_trouble()
        days = _days_ending(app.clock.day(app.clock.now()))
        by_day = {row["day"]: row for row in live.totals((days[0], days[-1]))}
        if not by_day and (earlier := live.totals(("1970-01-01", days[0]))):
            # Nothing is recent, as after replaying an old log, so show the last days with events.
            days = _days_ending(earlier[-1]["day"])
            by_day = {row["day"]: row for row in earlier}
        span = days[0], days[-1]
        rows = [
            by_day.get(day) or {"day": day, "impressions": 0, "clicks": 0, "spend": "0"}
            for day in days
        ]
        return render_page(
            "overview",
            **health,
            rows=rows,
            spend=sum(Decimal(row["spend"]) for row in rows),
            reach=live.visitors(span),
            trending=[(app.catalogue.get(row["adId"]), row) for row in live.trending(6)],
            sources=live.sources(span, 6),
            waits={
                "Impression to click": live.waits("toClick", span),
                "Click to purchase": live.waits("toPurchase", span),
            },
        )
    except StoreUnavailable:
        return render_page(
            "overview", **health, away=True, problem="The store is away. Pushes are degraded."
        )


@routes.get("/audience")
@takes("from", "to", repeatable=["by"])
def audience() -> Response:
    snapshot, args = app.current.snapshot, request.args
    groups = list(filter(None, args.getlist("by")))
    first, last = (args.get(n) and parse_field(n, parse_day, args[n]) for n in ("from", "to"))
    report = (
        app.analysis.reports["audience"](ReportQuery(first or None, last or None, by=groups))
        if groups
        else None
    )
    panels = {
        label: snapshot and snapshot.json("audience", name)
        for name, label in _AUDIENCE_LABELS.items()
    }
    return render_page(
        "audience", fields=_AUDIENCE_LABELS, panels=panels, groups=groups, report=report
    )


@routes.get("/baskets")
def baskets() -> Response:
    snapshot = app.current.snapshot
    pairs = snapshot and snapshot.json("summary", "baskets")
    return render_page("baskets", pairs=pairs, find=app.catalogue.get)


@routes.get("/strategies")
def strategies() -> Response:
    settings, snapshot = app.settings, app.current.snapshot
    evaluation_file = settings.home / "evaluation.json"
    return render_page(
        "strategies",
        evaluation=evaluation_file.exists() and orjson.loads(evaluation_file.read_bytes()),
        arms=snapshot and snapshot.json("summary", "arms"),
        settings=settings,
    )


def _days_ending(last_day: str) -> list[str]:
    last = date.fromisoformat(last_day)
    return [str(last - timedelta(back)) for back in reversed(range(_OVERVIEW_DAYS))]
