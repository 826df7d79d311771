"""The console's blueprint, and the responses that all its views use."""

from typing import Any

from flask import Blueprint, flash, get_flashed_messages, redirect, render_template, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from adtarget.domain import warnings
from adtarget.domain.errors import Problem
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app
from adtarget.web.errors import status_of

routes = Blueprint("console", __name__, url_prefix="/console")

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self' 'unsafe-inline';"
    " img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
}


def render_page(name: str, status: int = 200, **values: Any) -> Response:
    """Render `templates/console/NAME.html`. A `problem` value is shown as an alert at the top."""
    values |= {"snapshot": app.current.snapshot, "currency": app.settings.currency}
    values["warnings"] = [*get_flashed_messages(category_filter=["warning"]), *warnings.collected()]
    return Response(render_template(f"console/{name}.html", **values), status, mimetype="text/html")


def redirect_to(view: str, **values: Any) -> Response:
    # They travel to the next page in the session's cookie, which holds 4 KB.
    for message in warnings.collected()[:5]:
        flash(message[:400], "warning")
    return redirect(url_for(f"console.{view}", **values), 303)


@routes.after_request
def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    return response


@routes.errorhandler(HTTPException)
def _http_error_page(error: HTTPException) -> Response:
    return render_page("base", error.code or 500, problem=error.description)


@routes.errorhandler(Problem)
def _problem_page(error: Problem) -> Response:
    if isinstance(error, StoreUnavailable):
        return render_page("base", 503, problem="The store is away. Try again shortly.")
    return render_page("base", status_of(error), problem=str(error))
