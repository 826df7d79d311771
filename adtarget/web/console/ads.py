"""Searching, editing, pausing and uploading ads."""

from collections.abc import Sequence

import orjson
from flask import request
from flask_wtf.file import FileField, FileRequired
from werkzeug import Response
from wtforms import SelectField, StringField
from wtforms.validators import AnyOf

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
from adtarget.web.console.forms import Form, text_input
from adtarget.web.console.pages import redirect_to, render_page, routes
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
_FIELD_LABELS = {
    "adId": "Id",
    "adHy": "Industry",
    "adMoney": "Profit a click",
    "comp": "Merchant",
    "url": "Landing page",
    "dailyBudget": "Daily budget",
    "dailyCap": "Daily cap",
    "campaignId": "Campaign",
    "pausedBy": "Paused by",
    "custom": "Custom fields",
}
_ENCODINGS = ["utf-8", "gbk", "cp1252", "utf-16"]

_ad_inputs = {
    name: SelectField("Status", choices=["active", "paused"])
    if name == "status"
    else text_input(field, _FIELD_LABELS.get(name, name.capitalize()), name in ("adId", "adHy"))
    for name, field in AD_FIELDS.items()
}
AdForm: type[Form] = type("AdForm", (Form,), _ad_inputs)


class UploadForm(Form):
    file = FileField("File", [FileRequired("is required")])
    encoding = SelectField(
        "Encoding",
        [AnyOf(_ENCODINGS, "must be one of %(values)s")],
        choices=_ENCODINGS,
        default="utf-8",
        validate_choice=False,
    )
    sheet = StringField("Sheet", description="In a workbook. By default, the first with ads.")


@routes.get("/ads")
@takes("q", "offset", "saved")
def ads() -> Response:
    words = request.args.get("q", "").strip()
    offset = max(0, request.args.get("offset", 0, int))
    found = _search(words)
    shown = found[offset : offset + _PAGE_SIZE]
    accounts, visit = app.accounts.get([ad.id for ad in shown]), app.decider.visit(AdRequest())
    return render_page(
        "ads",
        ads=shown,
        accounts=accounts,
        today=visit.day,
        stopped={ad.id: _why_stopped(ad, accounts.get(ad.id, Account()), visit) for ad in shown},
        total=len(found),
        offset=offset,
        page_size=_PAGE_SIZE,
        words=words,
    )


@routes.route("/ad", methods=["GET", "POST"])
@takes("id")
def ad() -> Response:
    """The form for the ad named by `id`, or for a new one."""
    ad_id = request.args.get("id")
    if request.method != "POST":
        return AdForm(data=_stored_values(ad_id) if ad_id else None).render("ad", ad_id=ad_id)
    form = AdForm()
    try:
        saved_id = ad_id or parse_field("adId", values.name, form.adId.data or "")
        if not ad_id and app.adverts.stored_fields([saved_id]):
            raise Invalid("adId", "is taken by another ad")
        app.editor.replace(saved_id, form.data)
    except Invalid as error:
        form.add_error(error)
        return form.render("ad", ad_id=ad_id)
    return redirect_to("ads", q=saved_id, saved=1)


@routes.post("/ads/status")
def set_status() -> Response:
    ad_id = parse_field("adId", values.name, request.form["id"])
    app.ads.merge(caller(), ad_id, {"status": request.form["status"]})
    return redirect_to("ads", q=request.form.get("q"), offset=request.form.get("offset"))


@routes.route("/ads/upload", methods=["GET", "POST"])
def upload() -> Response:
    form = UploadForm()
    if not form.validate_on_submit():
        return form.render("upload")
    # The form's default is no choice of the user's, so it gives way to a byte-order mark.
    encoding = None if form.encoding.data == form.encoding.default else form.encoding.data
    file, options = form.file.data, Options(app.settings, encoding=encoding, sheet=form.sheet.data)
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


def _search(words: str) -> Sequence[Ad]:
    """Try the words as an exact id, industry or merchant, and then as a text search."""
    if not words:
        return app.ads.find()
    if ad := app.catalogue.get(words):
        return [ad]
    find = app.ads.find
    return find(industries=[words]) or find(merchant=words) or find(words=words)


def _stored_values(ad_id: str) -> dict[str, object]:
    """The ad's fields as the form shows them, with each list as one line of text."""
    if (ad := app.adverts.get([ad_id]).get(ad_id)) is None:
        raise no_such_ad(ad_id)
    return {
        name: values.names_as_text(value) if isinstance(value, tuple) else value
        for name, value in ad_fields(ad).items()
    } | {"custom": orjson.dumps(dict(ad.custom)).decode() if ad.custom else None}
