"""POST /v1/openrtb: each slot is one more decision, with the request's demands as its rule."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from flask import Response, request
from marshmallow import ValidationError

from adtarget.app.keys import AD_SERVER
from adtarget.decision.auction import Auction
from adtarget.decision.request import AdRequest
from adtarget.decision.strategies.base import Candidate
from adtarget.decision.visit import Visit
from adtarget.domain import values, visitors
from adtarget.domain.ads import Ad
from adtarget.domain.errors import Invalid
from adtarget.web import browser
from adtarget.web.auth import open_to
from adtarget.web.context import app, json_response
from adtarget.web.errors import first_invalid
from adtarget.web.openapi import Routes, json_body
from adtarget.web.openrtb import markup
from adtarget.web.openrtb.request import BidRequest, allows_targeting, key_values_in, stated_device
from adtarget.web.public.links import public_url, tracking_links

routes = Routes("openrtb", __name__, description="An OpenRTB 2.6 bidder.")

Part = dict[str, Any]

_EXAMPLE = {"id": "1", "imp": [{"id": "1", "banner": {"w": 300, "h": 250}}]}
_BODY = {"content": {"application/json": {"schema": {"type": "object"}, "example": _EXAMPLE}}}
_VERSION = {"X-OpenRTB-Version": "2.6"}
_schema = BidRequest()


@routes.post("/v1/openrtb")
@routes.doc(requestBody=_BODY)
@routes.alt_response(200, success=True, description="A bid response.")
@routes.alt_response(204, success=True, description="No bid. `X-No-Bid` says why.")
@open_to(AD_SERVER)
def bid() -> Response:
    """Bid on banner and native slots"""
    try:
        asked = _schema.load(json_body(request))
    except (Invalid, ValidationError) as error:
        problem = error if isinstance(error, Invalid) else first_invalid(error)
        return json_response({"error": str(problem), "field": problem.field}, 400)
    visit = app.decider.visit(_ad_request(asked))
    seats: dict[str, list[Part]] = {}
    reason = None
    decisions = []
    for slot in asked["imp"]:
        if reason := _slot_refusal(asked, slot):
            continue
        placement = _or_none(values.name, slot.get("tagid"))
        pairs = key_values_in(slot).union(visit.request.key_values)
        slot_visit = visit.for_slot(visit.request._replace(placement=placement, key_values=pairs))
        # The losses report runs this rule again after the request, so it must not use `app`.
        slot_visit.slot_rule = partial(_refusal, app.decider.priorities.auction, asked, slot)
        decision = app.decider.choose(slot_visit)
        decisions.append(decision)
        for chosen in decision.ads:
            seats.setdefault(chosen.ad.merchant, []).append(
                _bid(asked, slot, decision.visit, chosen)
            )
    if asked.get("test") != 1:
        app.traffic.note(decisions)
    if not seats:
        return Response(status=204, headers=_VERSION | {"X-No-Bid": reason or "no eligible ad"})
    seatbid = [{"seat": seat, "bid": bids} for seat, bids in seats.items()]
    currency = app.settings.currency
    response = json_response({"id": asked["id"], "cur": currency, "seatbid": seatbid})
    response.headers.update(_VERSION)
    return response


def _ad_request(asked: Part) -> AdRequest:
    device, user = asked.get("device", {}), asked.get("user", {})
    consent = allows_targeting(asked) and not browser.refuses_tracking()
    labelled = asked.get("site", {}), asked.get("app", {}), user if consent else {}
    return AdRequest(
        ip=_or_none(visitors.address, device.get("ip") or device.get("ipv6")),
        user_id=_or_none(values.name, user.get("buyeruid") or user.get("id")),
        limit=1,
        by_priority=True,
        page=_or_none(values.text, asked.get("site", {}).get("page")),
        words=_or_none(values.text, asked.get("site", {}).get("search")),
        area=device.get("geo", {}).get("city"),
        country=_or_none(values.name, device.get("geo", {}).get("country")),
        in_app="app" in asked,
        user_agent=_or_none(values.text, device.get("ua")),
        stated_device=stated_device(device),
        key_values={pair for part in labelled for pair in key_values_in(part)},
        consent=consent,
    )


def _slot_refusal(asked: Part, slot: Part) -> str | None:
    currency = app.settings.currency
    if currency not in map(str.upper, asked.get("cur") or [currency]):
        return f"the bid would be in {currency}"
    if slot.get("bidfloor", 0) > 0 and (slot.get("bidfloorcur") or "USD").upper() != currency:
        return f"the floor is not in {currency}"
    if slot.get("pmp", {}).get("private_auction") == 1:
        return "the auction is private"
    if slot.get("secure") == 1 and not public_url().startswith("https:"):
        return "the slot is secure, and ADTARGET_PUBLIC_URL is not https"
    return None if "banner" in slot or "native" in slot else "the slot is not banner or native"


def _refusal(auction: Auction, asked: Part, slot: Part, ad: Ad, visit: Visit) -> str | None:
    if not ad.url:
        return "url"
    if not (price := _price(auction, ad, visit)) or price < slot.get("bidfloor", 0):
        return "bidfloor"
    if ad.merchant in asked.get("bseat", ()) or ad.merchant not in (
        asked.get("wseat") or [ad.merchant]
    ):
        return "seat"
    if _within(ad.categories, asked.get("bcat", ())):
        return "bcat"
    if asked.get("acat") and not _within(ad.categories, asked["acat"]):
        return "acat"
    domain = f".{markup.domain_of(ad)}"
    if any(domain.endswith("." + b.lower().removeprefix("www.")) for b in asked.get("badv", ())):
        return "badv"
    if slot.get("secure") == 1 and not markup.is_secure(ad):
        return "secure"
    as_banner = "banner" in slot and markup.banner_size(ad, slot["banner"])
    as_native = "native" in slot and markup.native_assets(ad, slot["native"]["request"])
    return None if as_banner or as_native else "format"


def _bid(asked: Part, slot: Part, visit: Visit, chosen: Candidate) -> Part:
    ad = chosen.ad
    links = tracking_links(visit, chosen, test=asked.get("test") == 1)
    if size := "banner" in slot and markup.banner_size(ad, slot["banner"]):
        creative = markup.banner(ad, size, links)
    else:
        creative = markup.native(ad, slot["native"]["request"], links)
    about = {"adomain": list(filter(None, [markup.domain_of(ad)])), "cat": ad.categories}
    return {
        "id": secrets.token_hex(8),
        "impid": slot["id"],
        "price": float(_price(app.decider.priorities.auction, ad, visit)),
        "adid": ad.id,
        "crid": ad.id,
        **creative,
        **{name: value for name, value in about.items() if value},
    }


def _price(auction: Auction, ad: Ad, visit: Visit) -> Decimal:
    """What a thousand impressions are expected to earn."""
    return round(auction.bid(Candidate(ad, ""), visit).worth * 1000, 6)


def _within(categories: Iterable[str], listed: Iterable[str]) -> bool:
    """IAB7 covers IAB7-39."""
    names = {name.upper() for name in listed}
    return any({own.upper(), own.upper().partition("-")[0]} & names for own in categories)


def _or_none(parse: Callable[[object], str], value: object) -> str | None:
    with suppress(ValueError):
        return parse(value)
    return None
