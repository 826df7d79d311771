"""/v1/users: read, change or erase what is stored about a visitor."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields
from werkzeug.exceptions import NotFound

from adtarget.catalogue.names import warn_unless_industry
from adtarget.decision.request import AdRequest
from adtarget.domain import times, values, visitors
from adtarget.domain.errors import Invalid
from adtarget.domain.events import EVENT_FIELDS
from adtarget.domain.fields import Field, parse_field
from adtarget.domain.history import LISTS, SHOWING_INTEREST, History
from adtarget.domain.places import warn_unless_country
from adtarget.web.context import app, json_response
from adtarget.web.openapi import Routes
from adtarget.web.schemas import Answer, Parsed, Query, schema_of

routes = Routes("users", __name__, description="Visitors, by address or as `user:<id>`.")


VisitorChanges = schema_of(
    "VisitorChanges",
    {name: EVENT_FIELDS[name] for name in ("ipArea", "ipCountry", "gender", "age", "ageGroup")}
    | {
        "interests": Field("interests", values.names, "Industries or tags.", "array"),
        "friends": Field("friends", values.names, "User ids.", "array"),
    },
)


class InterestQuery(Schema):
    key = Parsed(visitors.visitor_key, "An address, or `user:<id>`.", example="11.11.11.1")
    adHy = Parsed(values.name, "The industry.", example="Furniture")


class Interest(Answer):
    interested = fields.Boolean(required=True)
    estimated = fields.Boolean(required=True)
    falsePositiveRate = fields.Float(required=True)


_interest_query = Query(InterestQuery)


class Visitor(Answer):
    key = fields.String(required=True)
    userProperty = fields.Dict(metadata={"description": "The latest value of each attribute."})
    actionProperty = fields.Dict(metadata={"description": "The latest click: link, adId, time."})
    recent = fields.List(fields.Dict(), metadata={"description": "Recent events, newest first."})


@routes.get("/v1/users/<id:key>")
@routes.alt_response(200, schema=Visitor, success=True)
def get_user(key: str) -> Response:
    """Read a visitor"""
    key = parse_field("key", visitors.visitor_key, key)
    history = app.users.get([key]).get(key)
    if history is None or history == History():
        raise NotFound(f'there is no visitor "{key}"')
    return json_response(describe(key, history))


@routes.patch("/v1/users/<id:key>")
@routes.arguments(VisitorChanges, example={"interests": ["fantasy"], "age": 17})
@routes.alt_response(200, schema=Visitor, success=True)
def patch_user(given: dict[str, Any], key: str) -> Response:
    """Set a visitor's interests, friends or attributes

    Fields that you leave out are unchanged, and `null` clears a field.
    """
    key = parse_field("key", visitors.visitor_key, key)
    now = app.clock.now()
    if country := given.get("ipCountry"):
        warn_unless_country(country)

    def set_attributes(_: str, history: History) -> None:
        for name, value in given.items():
            text = values.names_as_text(value) if isinstance(value, tuple) else value
            history.set_attribute(name, "" if text is None else str(text), now)

    app.users.change([key], set_attributes)
    return json_response(describe(key, app.users.get([key]).get(key) or History()))


@routes.delete("/v1/users/<id:key>")
@routes.alt_response(204, success=True)
def erase_user(key: str) -> Response:
    """Erase a visitor

    Their row is deleted, and their events no longer name them. Replaying an old log does not
    bring them back.
    """
    app.eraser.erase(parse_field("key", visitors.visitor_key, key))
    return Response(status=204)


@routes.get("/v1/interest")
@routes.query(_interest_query)
@routes.alt_response(200, schema=Interest, success=True)
def get_interest() -> Response:
    """Whether a visitor has ever shown interest in an industry

    From a Bloom filter: false is certain, and true may be wrong, at `falsePositiveRate`.
    """
    query = _interest_query.load()
    for name in {"key", "adHy"} - query.keys():
        raise Invalid(name, "is required")
    warn_unless_industry(app.catalogue, query["adHy"])
    key, industry = query["key"], query["adHy"].casefold()
    # The Bloom filter is some seconds behind, so check the visitor's recent events first.
    recent = map(
        app.catalogue.get, app.decider.visit(AdRequest().about(key)).recent_ads(*SHOWING_INTEREST)
    )
    if any(ad and ad.industry.casefold() == industry for ad in recent):
        return json_response({"interested": True, "estimated": False, "falsePositiveRate": 0})
    found, rate = app.interest.has(key, industry)
    return json_response({"interested": found, "estimated": True, "falsePositiveRate": rate})


def _is_listed(name: str, added: int) -> bool:
    segment = app.catalogue.segments.get(name)
    return segment is not None and segment.lists(added)


def describe(key: str, history: History) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        name: text for name in history.attributes if (text := history.attribute(name))
    }
    for name in attributes.keys() & LISTS:
        attributes[name] = history.listed(name)
    if attributes.get("age", "").isdecimal():
        attributes["age"] = int(attributes["age"])
    if listed := [name for name, added in history.segments.items() if _is_listed(name, added)]:
        attributes["segments"] = sorted(listed)
    click = history.latest_click
    actions = [(action, kind) for kind in history.actions for action in history.recent(kind)]
    return {
        "key": key,
        "userProperty": attributes,
        "actionProperty": {"link": click[3], "adId": click[1], "time": times.iso(click[0])}
        if click
        else {},
        "recent": [
            {
                "type": kind,
                "query" if kind == "search" else "adId": action.subject,
                "time": times.iso(action.time),
                **({"rating": action.value} if kind == "rating" else {}),
            }
            for action, kind in sorted(actions, reverse=True)
        ],
    }
