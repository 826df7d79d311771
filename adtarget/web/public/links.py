"""The tracking links: making them, and what happens when a browser opens one."""

from base64 import b64decode
from contextlib import suppress

from flask import Response, request
from flask.blueprints import BlueprintSetupState
from werkzeug.exceptions import Gone, NotFound

from adtarget.billing.invalid_traffic import crawlers, too_fast
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit
from adtarget.domain import limits
from adtarget.domain.ads import Ad
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.tracking.links import Offer
from adtarget.tracking.offers import cut_url
from adtarget.web import browser
from adtarget.web.context import app
from adtarget.web.openapi import Routes
from adtarget.web.public import drawing

routes = Routes("tracking", __name__, description="For browsers. The links come from a push.")

_PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
_UNCACHED = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow"}


def public_url() -> str:
    return app.settings.public_url or request.url_root.rstrip("/")


def tracking_links(
    visit: Visit, chosen: Candidate, position: int = 0, test: bool = False
) -> dict[str, str]:
    offer = app.offers.offer(visit, chosen, position, test)
    return links_of(offer, app.links.token(offer), chosen.ad)


def links_of(offer: Offer, token: str, ad: Ad) -> dict[str, str]:
    base = public_url()
    links = {"clickUrl": f"{base}/c/{token}", "impressionUrl": f"{base}/i/{token}"}
    if ad.html:
        # An ad server gets it only inside its sandbox, so that it can go into a page as it is.
        box = ad.width or 300, ad.height or 250
        links["html"] = drawing.markup(ad, {"clickUrl": links["clickUrl"]}, box)
    return links | {"url": offer.landing_page(ad.url)} if ad.url else links


@routes.get("/c/<token>")
@routes.doc(security=[])
@routes.alt_response(302, success=True, description="To the ad's stored `url`.")
@routes.alt_response(204, success=True, description="The ad has no `url`.")
def click(token: str) -> Response:
    """Record a click, and go to the ad's landing page"""
    offer = _record("click", token)
    ad = app.catalogue.get(offer.ad_id)
    with suppress(StoreUnavailable):
        ad = ad or app.catalogue.get_fresh(offer.ad_id)
    if ad is None:
        raise Gone("this ad has been withdrawn")
    if not ad.url:
        return Response(status=204, headers=_UNCACHED)
    return Response(status=302, headers=_UNCACHED | {"Location": offer.landing_page(ad.url)})


@routes.get("/i/<token>")
@routes.doc(security=[])
@routes.alt_response(200, success=True, description="A transparent pixel.")
def impression(token: str) -> Response:
    """Record that an ad was shown"""
    _record("impression", token)
    return Response(_PIXEL, mimetype="image/gif", headers=_UNCACHED)


@routes.record_once
def _accept_tails(state: BlueprintSetupState) -> None:
    """A link may gain a slash on its way, which the routes above would not match."""
    state.app.add_url_rule("/c/<path:token>", "tracking.click")
    state.app.add_url_rule("/i/<path:token>", "tracking.impression")


def _record(kind: str, token: str) -> Offer:
    offer = app.links.offer(token)
    if offer is None:
        raise NotFound("this link was not made here, or has been changed")
    now, peer = app.clock.now(), browser.client_address()
    agent = browser.header_text("User-Agent", limits.USER_AGENT_CHARACTERS)
    flag = browser.not_a_person() or crawlers.flag_for(agent, offer.in_app)
    if kind == "click" and offer.from_tag:
        flag = flag or too_fast.refusal(offer.time, now, app.settings.fastest_click)
    page = offer.page or cut_url(browser.header_text("Referer", limits.PAGE_URL_BYTES))
    event = offer.event(kind, now, flag).replace(user_agent=agent, link=page)
    if not (event.ip or event.user_id):
        event = event.replace(ip=peer)
    # A link that was pushed before its visitor was erased must not bring them back.
    if browser.refuses_tracking() or app.erasures.hides(event.replace(time=offer.time)):
        event = event.replace(consent=False)
    app.link_recorder.record(app.enricher.receive_opening(event, offer, peer))
    return offer
