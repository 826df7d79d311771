"""The page tag. Ads appear in a frame of this origin, so the page around it cannot read them."""

from typing import Any

from flask import Response, current_app, render_template, request

from adtarget.decision.request import AdRequest
from adtarget.domain import values
from adtarget.domain.warnings import warn
from adtarget.tracking.placement_names import OTHER, PLAIN
from adtarget.web import browser
from adtarget.web.api.push import SlotQuery, decide
from adtarget.web.context import app
from adtarget.web.openapi import Routes
from adtarget.web.public import drawing
from adtarget.web.public.links import tracking_links
from adtarget.web.schemas import Parsed, Query

routes = Routes("tag", __name__, description="For browsers, with no key.")

_POLICY = "default-src 'none'; img-src http: https:; style-src 'unsafe-inline'; base-uri 'none'"


class ServeQuery(SlotQuery):
    """It has no `ip` and no `userId`: anyone could then see anyone's ads."""

    limit = Parsed(values.integer(1, 20), "3 by default.", "integer")


_query = Query(ServeQuery, lenient=["keyValues"])


@routes.get("/tag.js")
@routes.doc(security=[])
@routes.alt_response(200, success=True)
def script() -> Response:
    """The script that fills each `<div data-adtarget>`"""
    response = current_app.send_static_file("tag.js")
    response.headers["Cache-Control"] = "public, max-age=3600"
    return response


@routes.get("/serve")
@routes.query(_query)
@routes.doc(security=[])
@routes.alt_response(200, success=True, description="HTML, for a frame.")
def serve() -> Response:
    """Ads for the visitor who is asking"""
    query: dict[str, Any] = {"limit": 3} | _query.load()
    placement = query.get("placement", OTHER)
    if not (PLAIN.fullmatch(placement) or app.catalogue.placements.get(placement)):
        warn(f'a placement is up to 64 letters, digits and . / - _; this one counts as "{OTHER}"')
        query["placement"] = OTHER
    query["user_agent"] = request.headers.get("User-Agent")
    decision = decide(
        AdRequest(ip=browser.client_address(), from_tag=True, by_priority=True, **query)
    )
    shown = [(one.ad, tracking_links(decision.visit, one, n)) for n, one in enumerate(decision.ads)]
    drawn = [drawing.markup(ad, links, (300, 100), stretch=True) for ad, links in shown]
    headers = {"Cache-Control": "no-store", "Content-Security-Policy": _POLICY}
    headers["X-Content-Type-Options"] = "nosniff"
    return Response(render_template("frame.html", drawn=drawn), headers=headers)
