"""Pages of figures. They read sketches and the snapshot, and so are quick at any size."""

from datetime import date, timedelta
from decimal import Decimal

import orjson
from flask import request
from werkzeug import Response

from adtarget.domain.fields import parse_field
from adtarget.reports.query import ReportQuery, parse_day
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.console.session import page, routes
from adtarget.web.context import app

_DAYS = 14
_AUDIENCES = {"gender": "Gender", "ageGroup": "Age group", "industry": "Industry"} | {
    "country": "Country",
    "area": "Area",
}


@routes.get("")
def overview() -> Response:
    live = app.figures
    health = {"ads": len(app.catalogue), "waiting": len(app.spool.files())}
    try:
        if app.follower.store_is_slow():
            raise StoreUnavailable("slow")
        today = date.fromisoformat(app.clock.day(app.clock.now()))
        days = [str(today - timedelta(back)) for back in reversed(range(_DAYS))]
        by_day = {row["day"]: row for row in live.totals((days[0], days[-1]))}
        if not by_day and (earlier := live.totals(("1970-01-01", days[0]))):
            # An old log has been replayed, so show its last days.
            last = date.fromisoformat(earlier[-1]["day"])
            days = [str(last - timedelta(back)) for back in reversed(range(_DAYS))]
            by_day = {row["day"]: row for row in earlier}
        span = days[0], days[-1]
        rows = [
            by_day.get(day) or {"day": day, "impressions": 0, "clicks": 0, "spend": "0"}
            for day in days
        ]
        return page(
            "overview",
            **health,
            rows=rows,
            spend=sum(Decimal(row["spend"]) for row in rows),
            reach=live.visitors(span),
            trending=[(app.catalogue.get(row["adId"]), row) for row in live.trending(6)],
            sources=live.sources(span, 6),
            waits={"Impression to click": live.waits("toClick", span)}
            | {"Click to purchase": live.waits("toPurchase", span)},
        )
    except StoreUnavailable:
        return page(
            "overview", **health, away=True, problem="The store is away. Pushes are degraded."
        )


@routes.get("/audience")
def audience() -> Response:
    snapshot, given = app.current.snapshot, request.args
    groups = list(filter(None, given.getlist("by")))
    first, last = (given.get(n) and parse_field(n, parse_day, given[n]) for n in ("from", "to"))
    asked = (
        app.analysis.reports["audience"](ReportQuery(first or None, last or None, by=groups))
        if groups
        else None
    )
    panels = {
        label: snapshot and snapshot.json("audience", name) for name, label in _AUDIENCES.items()
    }
    return page("audience", fields=_AUDIENCES, panels=panels, groups=groups, asked=asked)


@routes.get("/baskets")
def baskets() -> Response:
    snapshot = app.current.snapshot
    pairs = snapshot and snapshot.json("summary", "baskets")
    return page("baskets", pairs=pairs, find=app.catalogue.get)


@routes.get("/strategies")
def strategies() -> Response:
    settings, snapshot = app.settings, app.current.snapshot
    kept = settings.home / "evaluation.json"
    return page(
        "strategies",
        evaluation=kept.exists() and orjson.loads(kept.read_bytes()),
        arms=snapshot and snapshot.json("summary", "arms"),
        settings=settings,
    )
