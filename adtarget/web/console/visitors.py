"""One visitor: their row, what each strategy would push and why, and erasing them."""

from flask import request
from werkzeug import Response

from adtarget.decision.request import AdRequest
from adtarget.decision.visit import Page
from adtarget.domain import times, visitors
from adtarget.domain.fields import parse_field
from adtarget.domain.history import History
from adtarget.web.api.users import describe
from adtarget.web.console.pages import redirect_to, render_page, routes
from adtarget.web.context import app
from adtarget.web.parameters import takes


@routes.get("/visitor")
@takes("key", "erased")
def visitor() -> Response:
    typed_key = request.args.get("key", "").strip()
    if not typed_key:
        recent = app.clock.day(max(0, app.clock.now() - 7 * times.DAY)), "9999-12-31"
        return render_page("visitor", examples=app.figures.sources(recent, 5))
    try:
        key = visitors.visitor_key(typed_key)
    except ValueError as error:
        return render_page("visitor", 422, problem=f'"{typed_key}" {error}.')
    history = app.users.get([key]).get(key) or History()
    ad_request = AdRequest(limit=3, fallback=False).about(key)
    visit = app.decider.visit(ad_request)
    pushes = {}
    for name in app.decider.strategies:
        # `explain` is slow, and only `best` needs it to give evidence.
        alone = visit.for_slot(ad_request._replace(strategy=name, explain=name == "best"))
        alone.page = Page()
        pushes[name] = app.decider.choose(alone).ads
    row = describe(key, history) if history != History() else None
    return render_page(
        "visitor", key=key, row=row, pushes=pushes, shared=visit.shared, find=app.catalogue.get
    )


@routes.post("/visitor/erase")
def erase() -> Response:
    key = parse_field("key", visitors.visitor_key, request.form["key"])
    app.eraser.erase(key)
    return redirect_to("visitor", erased=1)
