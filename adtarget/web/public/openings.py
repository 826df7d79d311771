"""What opening any tracking link records, and the pixel that most of them answer with."""

from base64 import b64decode

from flask import Response
from werkzeug.exceptions import NotFound

from adtarget.billing.invalid_traffic import crawlers, too_fast
from adtarget.domain import limits
from adtarget.domain.events import VIDEO_PROGRESS
from adtarget.tracking.links import Offer
from adtarget.tracking.offers import cut_url
from adtarget.web import browser
from adtarget.web.context import app

UNCACHED = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow"}
_PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")


def pixel() -> Response:
    return Response(_PIXEL, mimetype="image/gif", headers=UNCACHED)


def offer_in(token: str) -> Offer:
    offer = app.links.offer(token)
    if offer is None:
        raise NotFound("this link was not made here, or has been changed")
    return offer


def record(kind: str, offer: Offer) -> None:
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
    is_erased = app.erasures.hides(event.replace(time=offer.time))
    if kind in VIDEO_PROGRESS or is_erased or browser.refuses_tracking():
        event = event.replace(consent=False)
    app.link_recorder.record(app.enricher.receive_opening(event, offer, peer))
