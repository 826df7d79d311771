"""A merchant's delivery and suggestions: the only page that a merchant's key may open."""

import orjson
from flask import request
from werkzeug import Response
from werkzeug.exceptions import NotFound

from adtarget.app.keys import MERCHANT
from adtarget.domain import values
from adtarget.domain.fields import parse_field
from adtarget.reports.advice.advisor import KINDS
from adtarget.web.api.merchants import suggestions
from adtarget.web.auth import open_to, own_merchant
from adtarget.web.console.pages import redirect_to, render_page, routes
from adtarget.web.context import app
from adtarget.web.parameters import takes


@routes.get("/merchant")
@takes("comp")
@open_to(MERCHANT)
def merchant() -> Response:
    comp = own_merchant(request.args.get("comp", "").strip() or None)
    if not comp:
        names = dict.fromkeys(ad.merchant for ad in app.catalogue.ranked()[:500])
        return render_page("merchant", examples=sorted(list(names)[:30]))
    snapshot = app.current.snapshot
    advice = {kind: orjson.loads(suggestions(comp, kind))[KINDS[kind][0]][:15] for kind in KINDS}
    delivery = snapshot and snapshot.json("delivery", comp)
    return render_page("merchant", comp=comp, delivery=delivery, find=app.catalogue.get, **advice)


@routes.post("/merchant/mark")
@open_to(MERCHANT, only_marks=True)
def mark() -> Response:
    form = request.form
    comp = own_merchant(form["comp"]) or ""
    kind = parse_field("kind", values.one_of(*KINDS), form["kind"])
    status = parse_field("status", values.one_of("adopted", "dismissed"), form["status"])
    if not app.advisor.mark(comp, kind, form["item"], status):
        raise NotFound("That suggestion is no longer offered.")
    return redirect_to("merchant", comp=comp, _anchor=kind)
