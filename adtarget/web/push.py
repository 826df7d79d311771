"""GET /v1/push: the decision."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields

from adtarget.domain import limits, times, values, visitors
from adtarget.domain.ads import AD_FIELDS, Ad
from adtarget.domain.errors import Invalid
from adtarget.targeting.decision import Decision
from adtarget.targeting.visit import Ask
from adtarget.web.context import json_response, service
from adtarget.web.creatives import CREATIVE_FIELDS, creative
from adtarget.web.openapi import Routes
from adtarget.web.schemas import Parsed, Query, schema_of

routes = Routes("push", __name__, description="Which ads to show a visitor.")


class PushQuery(Schema):
    ip = Parsed(visitors.address, "The visitor's address.", example="11.11.11.1")
    user_id = Parsed(values.name, "The visitor's id. Give this, `ip` or both.", data_key="userId")
    strategy = Parsed(values.name, "`ADTARGET_STRATEGY` by default, or else `industry`.")
    limit = Parsed(values.integer(1, limits.PAGE_ADS), "10 by default.", "integer")
    offset = Parsed(values.integer(0, limits.CATALOGUE_ADS), "How many ads to skip.", "integer")
    excluded = fields.List(Parsed(values.name, "An ad to leave out."), data_key="exclude")
    fallback = Parsed(
        values.boolean, "`false` gives no ads where the strategy has none.", "boolean"
    )


class PushedAd(schema_of("Creative", {name: AD_FIELDS[name] for name in CREATIVE_FIELDS})):  # type: ignore[misc]
    reason = fields.String(required=True, metadata={"description": "The strategy that chose it."})


class LastClick(Schema):
    adId = fields.String()
    adHy = fields.String()
    time = fields.String()


class Push(Schema):
    ads = fields.List(fields.Nested(PushedAd), required=True)
    lastClick = fields.Nested(LastClick, allow_none=True)
    degraded = fields.Boolean(metadata={"description": "Present when the store was away."})


_query = Query(PushQuery)


@routes.get("/v1/push")
@routes.doc(parameters=_query.documentation)
@routes.alt_response(200, schema=Push, success=True)
def push() -> Response:
    """Choose ads for a visitor"""
    ask = Ask(**_query.load())
    if not (ask.ip or ask.user_id):
        raise Invalid("ip", "or userId is required")
    return json_response(_answer(service().decider.decide(ask)))


def _answer(decision: Decision) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "ads": [{**creative(chosen.ad), "reason": chosen.reason} for chosen in decision.ads],
        "lastClick": decision.last_click and _last_click(*decision.last_click),
    }
    if decision.degraded:
        answer["degraded"] = True
    return answer


def _last_click(ad: Ad, time: int) -> dict[str, str]:
    return {"adId": ad.id, "adHy": ad.industry, "time": times.iso(time - time % times.SECOND)}
