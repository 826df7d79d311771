"""Searching, editing, pausing and uploading ads."""

from collections.abc import Sequence
from typing import Any

import orjson
from flask import request, url_for
from werkzeug import Response

from adtarget.decision.campaign_rules import running_refusal
from adtarget.decision.filters import merchant
from adtarget.decision.request import AdRequest
from adtarget.decision.visit import Visit
from adtarget.domain import values
from adtarget.domain.ads import AD_FIELDS, Ad, ad_fields
from adtarget.domain.billing import Account, schedule_refusal, unit_cost
from adtarget.domain.errors import Invalid, Problem
from adtarget.domain.fields import parse_field
from adtarget.ingest import sources
from adtarget.ingest.ads import AdLoader
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.loading import load
from adtarget.ingest.records import Options
from adtarget.web.api.ads import no_such_ad
from adtarget.web.auth import caller
from adtarget.web.console.forms import Section, form_of
from adtarget.web.console.inputs import File, Text
from adtarget.web.console.listing import Action, Badge, Column, Filter, Listing
from adtarget.web.console.pages import done, redirect_back, redirect_to, routes
from adtarget.web.context import app
from adtarget.web.parameters import takes

_PAGE_SIZE = 25
_STOPPED_LABELS = {
    "status": "Paused",
    "start": "Not started",
    "end": "Ended",
    "budget": "Spent",
    "dailyBudget": "Spent today",
}
# "pacing" is not here: a campaign that is ahead of its line is still running.
_CAMPAIGN_STOPPED_LABELS = {
    **{rule: f"Campaign {label.lower()}" for rule, label in _STOPPED_LABELS.items()},
    "monthlyBudget": "Campaign spent this month",
    "goal": "Campaign delivered",
    "hours": "Outside campaign hours",
}
AdForm = form_of(fields=AD_FIELDS)
UploadForm = form_of(
    Section("File", file=File("File"), encoding=Text("Encoding"), sheet=Text("Sheet"))
)


def _with_state(ads: Sequence[Ad]) -> list[dict[str, Any]]:
    accounts, visit = app.accounts.get([ad.id for ad in ads]), app.decider.visit(AdRequest())
    rows = []
    for ad in ads:
        account = accounts.get(ad.id, Account())
        stopped = _why_stopped(ad, account, visit)
        state = Badge(stopped) if stopped else Badge("Running", "good")
        rows.append(ad._asdict() | {"spent": account.total, "state": state})
    return rows


_ADS = Listing(
    "ads",
    [
        Column(
            "id",
            "Ad",
            link=lambda row: url_for("console.ad", id=row["id"]),
            note=lambda row: row["title"],
        ),
        Column("merchant", "Merchant", on_phone=False),
        Column("money", "Price a click", "price"),
        Column("spent", "Spent", "money", sort=False),
        Column("state", "State", "badge", sort=False),
    ],
    search=lambda ad: f"{ad.id} {ad.title or ''} {ad.merchant} {ad.industry}",
    filters=[Filter("comp", "Merchant", keeps=lambda ad, name: ad.merchant == name)],
    details=_with_state,
    actions=[
        Action("Pause", "set_status", "status", "paused"),
        Action("Resume", "set_status", "status", "active"),
    ],
    row_id=lambda row: row["id"],
    empty="Create one, or upload a file of them.",
)


@routes.get("/ads")
@takes(*_ADS.parameters, "saved")
def ads() -> Response:
    return _ADS.page(app.catalogue.ranked(), "ads")


@routes.route("/ad", methods=["GET", "POST"])
@takes("id")
def ad() -> Response:
    """The form for the ad named by `id`, or for a new one."""
    ad_id = request.args.get("id")
    if request.method != "POST":
        return AdForm(data=_stored_values(ad_id) if ad_id else None).render("ad", ad_id=ad_id)
    form = AdForm()
    with form.catching():
        saved_id = ad_id or parse_field("adId", values.name, form.adId.data or "")
        if not ad_id and app.adverts.stored_fields([saved_id]):
            raise Invalid("adId", "is taken by another ad")
        app.editor.replace(saved_id, form.values())
        done("Saved.")
        return redirect_to("ads", q=saved_id)
    return form.render("ad", ad_id=ad_id)


@routes.post("/ads/status")
def set_status() -> Response:
    for ad_id in request.form.getlist("id"):
        app.ads.merge(caller(), ad_id, {"status": request.form["status"]})
    return redirect_back("ads")


@routes.route("/ads/upload", methods=["GET", "POST"])
def upload() -> Response:
    form = UploadForm()
    if "file" not in request.files:
        return form.render("upload")
    # The form's default is no choice of the user's, so it gives way to a byte-order mark.
    encoding = None if form.encoding.data in ("", "utf-8") else form.encoding.data
    file, options = (
        request.files["file"],
        Options(app.settings, encoding=encoding, sheet=form.sheet.data),
    )
    loader, counts = AdLoader(app.catalogue, app.feed), LoadCounts()
    try:
        with sources.reading(file.stream, file.filename, loader.schema, options) as reading:
            load(loader, counts, file.filename, reading.records)
    except Problem as error:
        return form.render("upload", 422, counts=counts, problem=str(error))
    finally:
        loader.finish()
    return form.render("upload", counts=counts)


def _why_stopped(ad: Ad, account: Account, visit: Visit) -> str | None:
    charge = unit_cost(ad.pricing, ad.bid)
    if rule := schedule_refusal(ad, visit.now) or account.refusal(ad, visit.day, charge):
        return _STOPPED_LABELS[rule]
    if merchant.refusal(ad, visit):
        return "Merchant paused"
    rule = running_refusal(ad.campaign, visit, ad.bid) if ad.campaign else None
    return _CAMPAIGN_STOPPED_LABELS.get(rule or "")


def _stored_values(ad_id: str) -> dict[str, object]:
    """The ad's fields as the form shows them, with each list as one line of text."""
    if (ad := app.adverts.get([ad_id]).get(ad_id)) is None:
        raise no_such_ad(ad_id)
    return ad_fields(ad) | {"custom": orjson.dumps(dict(ad.custom)).decode() if ad.custom else None}
