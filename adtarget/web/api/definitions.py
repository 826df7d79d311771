"""/v1/campaigns, /v1/placements, /v1/segments and /v1/merchants, which all work alike."""

from collections.abc import Callable, Sequence
from typing import Any

from flask import Response
from marshmallow import Schema, fields
from werkzeug.exceptions import NotFound

from adtarget.catalogue.definition_editor import DefinitionEditor
from adtarget.domain import limits, values
from adtarget.domain.campaigns import CAMPAIGN
from adtarget.domain.definitions import STATUS, Kind
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import parse_field
from adtarget.domain.merchants import MERCHANT
from adtarget.domain.placements import PLACEMENT
from adtarget.domain.segments import SEGMENT
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app, json_response
from adtarget.web.openapi import Routes
from adtarget.web.schemas import Answer, Parsed, Query, schema_of


class PageQuery(Schema):
    limit = Parsed(values.integer(1, limits.PAGE_ADS), "100 by default.", "integer")
    offset = Parsed(values.integer(0, limits.CATALOGUE_ADS), "How many to skip.", "integer")


class CampaignsQuery(PageQuery):
    merchant = Parsed(values.name, "Only this merchant's.", data_key="comp")
    status = Parsed(STATUS.parse, "Only `active` or only `paused` ones.")


class Delivered(Schema):
    impressions = fields.Integer()
    clicks = fields.Integer()
    conversions = fields.Integer()
    spend = fields.String()


class _Views:
    def __init__(self, kind: Kind[Any], query: Query) -> None:
        self._kind = kind
        self._plural = f"{kind.name}s"
        self._query = query

    def list(self) -> Response:
        wanted = self._query.load()
        first, limit = wanted.pop("offset", 0), wanted.pop("limit", 100)
        if not app.follower.loaded:
            raise StoreUnavailable("the catalogue is not loaded yet")
        found = [
            item
            for item in sorted(self._editor.definitions.all(), key=lambda item: item.id)
            if all(getattr(item, name).casefold() == v.casefold() for name, v in wanted.items())
        ]
        page = self._shown(found[first : first + limit])
        return json_response({self._plural: page, "total": len(found)})

    def get(self, **path: str) -> Response:
        item_id = self._id(path)
        return self._answer(self._editor.definitions.table.get([item_id]).get(item_id), item_id)

    def put(self, given: dict[str, Any], **path: str) -> Response:
        item, new = self._editor.replace(self._id(path, given), given)
        return self._answer(item, item.id, 201 if new else 200)

    def patch(self, given: dict[str, Any], **path: str) -> Response:
        item_id = self._id(path, given)
        return self._answer(self._editor.merge(item_id, given), item_id)

    def delete(self, **path: str) -> Response:
        if not self._editor.delete(item_id := self._id(path)):
            raise self._not_found(item_id)
        return Response(status=204)

    @property
    def _editor(self) -> DefinitionEditor[Any]:
        # So that a check of what belongs to a campaign sees what another worker has just stored.
        app.follower.catch_up()
        return app.editors[self._plural]

    def _id(self, path: dict[str, str], body: dict[str, Any] | None = None) -> str:
        name = self._kind.id_field
        item_id: str = parse_field(name, values.name, path[name])
        if body and body.get(name) not in (None, item_id):
            raise Invalid(name, "differs from the id in the path", body[name])
        return item_id

    def _answer(self, item: Any, item_id: str, status: int = 200) -> Response:
        if item is None:
            raise self._not_found(item_id)
        return json_response(self._shown([item])[0], status)

    def _not_found(self, item_id: str) -> NotFound:
        return NotFound(f'there is no {self._kind.name} "{item_id}"')

    def _shown(self, items: Sequence[Any]) -> Sequence[dict[str, Any]]:
        shown = [self._kind.fields_of(item) for item in items]
        if self._kind is CAMPAIGN:
            for answer, delivered in zip(shown, app.analysis.delivered(items), strict=True):
                answer["delivered"] = delivered
        return shown


def _routes(kind: Kind[Any], about: str, example: dict[str, Any]) -> Routes:
    name, title, is_campaign = kind.name, kind.name.capitalize(), kind is CAMPAIGN
    routes = Routes(
        f"{name}s" if kind is not MERCHANT else "merchant settings", __name__, description=about
    )
    query = Query(CampaignsQuery if is_campaign else PageQuery)
    views = _Views(kind, query)
    whole = schema_of(title, kind.fields, kind.required, parsed=False)
    changes = schema_of(f"{title}Changes", kind.fields, parsed=False)
    more = {"delivered": fields.Nested(Delivered)} if is_campaign else {}
    saved = type(f"Saved{title}", (whole, Answer), more)
    page = Answer.from_dict(
        {f"{name}s": fields.List(fields.Nested(saved)), "total": fields.Integer()},
        name=f"{title}Page",
    )
    every, one = f"/v1/{name}s", f"/v1/{name}s/<id:{kind.id_field}>"

    def answers(status: int, schema: Any = saved) -> Callable[[Any], Any]:
        return routes.alt_response(status, schema=schema, success=True)  # type: ignore[no-any-return]

    def add(
        method: str, path: str, view: Callable[..., Response], summary: str, *steps: Any
    ) -> None:
        def answer(*arguments: Any, **parameters: str) -> Response:
            return view(*arguments, **parameters)

        answer.__name__, answer.__doc__ = f"{view.__name__}_{name}", summary
        for step in reversed(steps):
            answer = step(answer)
        routes.route(path, methods=[method])(answer)

    add("GET", every, views.list, f"List {name}s, by id", routes.query(query), answers(200, page))
    add("GET", one, views.get, f"Read a {name}", answers(200))
    add(
        "PUT",
        one,
        views.put,
        f"Create or replace a {name}",
        routes.arguments(whole, example=example),
        answers(200),
        answers(201),
    )
    add(
        "PATCH",
        one,
        views.patch,
        f"Change some of a {name}'s fields; `null` clears one",
        routes.arguments(changes, example=example),
        answers(200),
    )
    add("DELETE", one, views.delete, f"Delete a {name}", answers(204, None))
    return routes


ROUTES = [
    _routes(
        CAMPAIGN,
        "Terms, budgets and targeting that ads share.",
        {"comp": "Velo", "price": "0.40", "monthlyBudget": "500"},
    ),
    _routes(PLACEMENT, "Named positions on your pages.", {"sizes": ["300x250"], "minCpc": "0.10"}),
    _routes(SEGMENT, "Groups of visitors.", {"all": [{"type": "cart", "days": 7}]}),
    _routes(MERCHANT, "A merchant works without any.", {"name": "Velo Cycles Ltd"}),
]
