"""POST /v1/clicks: logging what visitors do."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields

from adtarget.domain import times
from adtarget.domain.errors import Invalid
from adtarget.domain.events import EVENT_FIELDS, parse_event
from adtarget.web.context import json_response, service
from adtarget.web.openapi import Routes
from adtarget.web.schemas import schema_of

routes = Routes("events", __name__, description="What visitors did.")

Click = schema_of("Click", EVENT_FIELDS, required=["adId"])


class Receipt(Schema):
    stored = fields.Boolean(metadata={"description": "False if it was there already."})
    time = fields.String(metadata={"description": "The click's time, as stored."})


@routes.post("/v1/clicks")
@routes.arguments(Click, example={"ip": "11.11.11.1", "adId": "sofa", "link": "/news"})
@routes.alt_response(201, schema=Receipt, success=True)
@routes.alt_response(200, schema=Receipt, success=True, description="It was stored already.")
def post_click(given: dict[str, Any]) -> Response:
    """Store one click

    After a 503 or a timeout, send it again: with an `eventId` or a `time` it is stored once.
    """
    event = parse_event(given, service().clock)
    if event.type != "click":
        raise Invalid("type", "must be click here; send other events to /v1/events", event.type)
    [stored] = service().recorder.record([event])
    receipt = {"stored": stored.new, "time": times.iso(stored.event.time)}
    return json_response(receipt, 201 if stored.new else 200)
