"""The tracking links: making them, and what happens when a browser opens one."""

import secrets
from base64 import b64decode
from contextlib import suppress

from flask import Response, request
from werkzeug.exceptions import Gone, NotFound

from adtarget.domain import limits
from adtarget.store.base import StoreAway
from adtarget.targeting.strategies.base import Candidate
from adtarget.targeting.visit import Visit
from adtarget.tracking.links import Ticket
from adtarget.web import visitor
from adtarget.web.context import service
from adtarget.web.openapi import Routes

routes = Routes("tracking", __name__, description="For browsers. The links come from a push.")

_PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
_UNCACHED = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow"}


def public_url() -> str:
    return service().settings.public_url or request.url_root.rstrip("/")


def tracking_links(visit: Visit, chosen: Candidate, test: bool = False) -> dict[str, str]:
    ask = visit.ask
    ticket = Ticket(secrets.token_hex(12), visit.now, chosen.ad.id, consent=ask.consent, test=test)
    ticket = ticket._replace(placement=ask.placement, strategy=chosen.reason, arm=visit.arm)
    if ask.consent:
        # Long text is left out or cut, since the link has to fit in a request line.
        is_query = len((ask.words or "").encode()) <= limits.ID_BYTES
        ticket = ticket._replace(
            ip=ask.ip,
            user_id=ask.user_id,
            query=ask.words if is_query else None,
            page=ask.page and ask.page.encode()[:1000].decode(errors="ignore"),
        )
    base, token = public_url(), service().links.token(ticket)
    return {"clickUrl": f"{base}/c/{token}", "impressionUrl": f"{base}/i/{token}"}


@routes.get("/c/<token>")
@routes.doc(security=[])
@routes.alt_response(302, success=True, description="To the ad's stored `url`.")
@routes.alt_response(204, success=True, description="The ad has no `url`.")
def click(token: str) -> Response:
    """Record a click, and go to the ad's landing page"""
    ticket = _record("click", token)
    ad = service().catalogue.get(ticket.ad_id)
    with suppress(StoreAway):
        ad = ad or service().catalogue.get_fresh(ticket.ad_id)
    if ad is None:
        raise Gone("this ad has been withdrawn")
    if not ad.url:
        return Response(status=204, headers=_UNCACHED)
    return Response(status=302, headers=_UNCACHED | {"Location": ad.url})


@routes.get("/i/<token>")
@routes.doc(security=[])
@routes.alt_response(200, success=True, description="A transparent pixel.")
def impression(token: str) -> Response:
    """Record that an ad was shown"""
    _record("impression", token)
    return Response(_PIXEL, mimetype="image/gif", headers=_UNCACHED)


def _record(kind: str, token: str) -> Ticket:
    held = service()
    ticket = held.links.ticket(token)
    if ticket is None:
        raise NotFound("this link was not made here, or has been changed")
    agent = visitor.header_text("User-Agent")
    flag = visitor.not_a_person() or (agent and held.reception.flag_for(agent))
    event = ticket.event(kind, held.clock.now(), flag)
    event = event._replace(user_agent=agent, link=event.link or visitor.header_text("Referer"))
    if not (event.ip or event.user_id):
        event = event._replace(ip=visitor.client_address())
    # A link that was pushed before its visitor was erased must not bring them back.
    if visitor.refuses_tracking() or held.veil.hides(event._replace(time=ticket.time)):
        event = event._replace(consent=False)
    held.openings.record(held.reception.receive(event))
    return ticket
