"""One visitor: their row, what each strategy would push and why, and erasing them."""

from flask import request
from werkzeug import Response

from adtarget.domain import times, visitors
from adtarget.domain.fields import parse_field
from adtarget.domain.history import History
from adtarget.targeting.visit import Ask
from adtarget.web.console.session import go, page, routes
from adtarget.web.context import service
from adtarget.web.users import describe


@routes.get("/visitor")
def visitor() -> Response:
    held, written = service(), request.args.get("key", "").strip()
    if not written:
        recent = held.clock.day(max(0, held.clock.now() - 7 * times.DAY)), "9999-12-31"
        return page("visitor", examples=held.figures.sources(recent, 5))
    try:
        key = visitors.visitor_key(written)
    except ValueError as error:
        return page("visitor", 422, problem=f'"{written}" {error}.')
    history = held.users.get([key]).get(key) or History()
    ask = Ask(limit=3, fallback=False).about(key)
    visit = held.decider.visit(ask)
    pushes = {}
    for name in held.decider.strategies:
        # Only `best` needs asking for its evidence, and asking makes a strategy look much further.
        visit.ask = ask._replace(strategy=name, explain=name == "best")
        pushes[name] = held.decider.choose(visit).ads
    row = describe(key, history) if history != History() else None
    return page(
        "visitor", key=key, row=row, pushes=pushes, shared=visit.shared, find=held.catalogue.get
    )


@routes.post("/visitor/erase")
def erase() -> Response:
    key = parse_field("key", visitors.visitor_key, request.form["key"])
    service().eraser.erase(key)
    return go("visitor", erased=1)
