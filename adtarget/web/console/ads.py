"""Searching, editing, pausing and uploading ads."""

from flask import request
from werkzeug import Response

from adtarget.domain import values
from adtarget.domain.ads import AD_FIELDS, ad_fields
from adtarget.domain.billing import Account, schedule_refusal
from adtarget.domain.errors import Invalid, Problem
from adtarget.domain.fields import parse_field
from adtarget.ingest import sources
from adtarget.ingest.ads import AdLoader
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.loading import load
from adtarget.ingest.records import Options
from adtarget.web.api.ads import find_ads, no_such_ad
from adtarget.web.console.session import go, page, routes
from adtarget.web.context import app

_PAGE = 25
_STOPPED = {
    "status": "Paused",
    "start": "Not started",
    "end": "Ended",
    "budget": "Spent",
    "dailyBudget": "Spent today",
}
_LABELS = {
    "adId": "Id",
    "adHy": "Industry",
    "adMoney": "Profit a click",
    "comp": "Merchant",
    "url": "Landing page",
    "dailyBudget": "Daily budget",
    "dailyCap": "Daily cap",
}


@routes.get("/ads")
def ads() -> Response:
    words = request.args.get("q", "").strip()
    first = max(0, request.args.get("offset", 0, int))
    # An id, an industry or a merchant is matched whole, and anything else is searched for.
    exact = app.catalogue.get(words)
    found = (exact and [exact]) or (words and (find_ads(words) or find_ads(merchant=words)))
    found = found or find_ads(words=words)
    shown = found[first : first + _PAGE]
    accounts, now = app.accounts.get([ad.id for ad in shown]), app.clock.now()
    today = app.clock.day(now)
    rules = {
        ad.id: schedule_refusal(ad, now) or accounts.get(ad.id, Account()).refusal(ad, today)
        for ad in shown
    }
    return page(
        "ads",
        ads=shown,
        accounts=accounts,
        today=today,
        stopped={ad_id: _STOPPED.get(rule or "") for ad_id, rule in rules.items()},
        total=len(found),
        first=first,
        step=_PAGE,
        words=words,
    )


@routes.route("/ad", methods=["GET", "POST"])
def ad() -> Response:
    """The form for the ad named by `id`, or for a new one."""
    ad_id = request.args.get("id")
    if request.method == "GET":
        found = ad_id and app.adverts.get([ad_id]).get(ad_id)
        if ad_id and not found:
            raise no_such_ad(ad_id)
        fields = (ad_fields(found) if found else {}).items()
        return _form(
            ad_id, {k: values.names_as_text(v) if isinstance(v, tuple) else v for k, v in fields}
        )
    given = {name: request.form.get(name, "") for name in AD_FIELDS}
    try:
        new_id = ad_id or parse_field("adId", values.name, given["adId"])
        if not ad_id and app.adverts.stored_fields([new_id]):
            raise Invalid("adId", "is taken by another ad")
        app.editor.replace(new_id, given)
    except Invalid as error:
        return _form(ad_id, dict(given), error)
    return go("ads", q=new_id, saved=1)


@routes.post("/ads/status")
def set_status() -> Response:
    ad_id = parse_field("adId", values.name, request.form["id"])
    if not app.editor.merge(ad_id, {"status": request.form["status"]}):
        raise no_such_ad(ad_id)
    return go("ads", q=request.form.get("q"), offset=request.form.get("offset"))


@routes.route("/ads/upload", methods=["GET", "POST"])
def upload() -> Response:
    if request.method == "GET":
        return page("upload")
    file, counts = request.files["file"], LoadCounts()
    encoding = parse_field(
        "encoding",
        values.one_of("utf-8", "gbk", "cp1252", "utf-16"),
        request.form.get("encoding", "utf-8"),
    )
    loader, name = AdLoader(app.adverts, app.feed, app.clock.zone), file.filename or "the file"
    try:
        with sources.reading(
            file.stream, name, loader.schema, Options(encoding=encoding)
        ) as reading:
            load(loader, counts, name, reading.records)
    except Problem as error:
        return page("upload", 422, counts=counts, problem=str(error))
    finally:
        loader.finish()
    return page("upload", counts=counts)


def _form(ad_id: str | None, given: dict[str, object], error: Invalid | None = None) -> Response:
    labels = {name: _LABELS.get(name, name.capitalize()) for name in AD_FIELDS}
    problem = error and f"{labels[error.field]} {error.reason}."
    status, wrong = (422, error.field) if error else (200, None)
    return page(
        "ad",
        status,
        ad_id=ad_id,
        given=given,
        labels=labels,
        fields=AD_FIELDS,
        wrong=wrong,
        problem=problem,
    )
