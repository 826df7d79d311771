"""The console's blueprint, and the responses that all its views use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from flask import (
    Blueprint,
    flash,
    get_flashed_messages,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from adtarget.domain import limits, warnings
from adtarget.domain.errors import Problem
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app
from adtarget.web.errors import status_of

routes = Blueprint("console", __name__, url_prefix="/console")

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self' 'unsafe-inline';"
    " script-src 'self'; img-src 'self' data:; frame-src 'self'; form-action 'self';"
    " frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
}
_ERROR_TITLES = {403: "Not allowed", 404: "Not found", 503: "Try again shortly"}


def render_page(name: str, status: int = 200, /, **values: Any) -> Response:
    """Render `templates/console/NAME.html`. A `problem` value is shown as an alert at the top."""
    values |= {"snapshot": app.current.snapshot, "currency": app.settings.currency}
    values["notices"] = get_flashed_messages(category_filter=["done"])
    values["warnings"] = [*get_flashed_messages(category_filter=["warning"]), *warnings.collected()]
    return Response(render_template(f"console/{name}.html", **values), status, mimetype="text/html")


def done(message: str) -> None:
    """Say on the next page that something has been done."""
    flash(message[:400], "done")


def redirect_to(view: str, /, **values: Any) -> Response:
    return _redirect(url_for(f"console.{view}", **values))


def redirect_back(view: str, /, **values: Any) -> Response:
    """To the console's page that the form names in `back`, with its filters, or else to `view`."""
    back = request.form.get("back", "")
    if back.startswith(url_for("console.overview") + "/") and back.isprintable():
        return _redirect(back)
    return redirect_to(view, **values)


def confirmation(
    question: str, consequences: Sequence[str], button: str, cancel: str, **fields: str
) -> Response:
    """A page that asks first. Its button posts `fields` and `confirmed=1` to the same address."""
    return render_page(
        "confirm",
        title=question,
        consequences=consequences,
        button=button,
        cancel=cancel,
        fields=fields,
    )


def csv_file(name: str, text: str) -> Response:
    # The byte-order mark makes Excel read the file as UTF-8.
    response = Response(text.encode("utf-8-sig"), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.csv")
    return response


@routes.app_template_global()
def this_page(changes: Mapping[str, object] | None = None) -> str:
    """The page's own address, with some parameters changed. None removes one."""
    given = request.args.to_dict(flat=False) | dict(changes or {})
    query = urlencode({name: v for name, v in given.items() if v is not None}, doseq=True)
    return request.script_root + quote(request.path) + (f"?{query}" if query else "")


@routes.before_request
def _catch_up() -> None:
    """So that a page shows the change that another worker made for its reader a moment ago."""
    if session and app.follower.loaded and not app.follower.store_is_slow():
        with suppress(StoreUnavailable):
            app.follower.catch_up()


@routes.before_request
def _allow_long_inputs() -> None:
    """The preview of an upload sends its file back in a hidden input."""
    request.max_form_memory_size = limits.UPLOAD_BYTES


@routes.after_request
def _add_security_headers(response: Response) -> Response:
    # A preview brings a policy of its own.
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@routes.errorhandler(HTTPException)
def _http_error_page(error: HTTPException) -> Response:
    return error_page(error.code or 500, error.description or "")


@routes.errorhandler(Problem)
def _problem_page(error: Problem) -> Response:
    if isinstance(error, StoreUnavailable):
        return error_page(503, "The store is away. Try again shortly.")
    return error_page(status_of(error), str(error))


def error_page(status: int, message: str) -> Response:
    title = _ERROR_TITLES.get(status, "That did not work")
    return render_page("error", status, title=title, message=message)


def _redirect(address: str) -> Response:
    # They travel to the next page in the session's cookie, which holds 4 KB.
    messages = warnings.collected()
    for message in messages[:5]:
        flash(message[:400], "warning")
    if messages[5:]:
        flash(f"there are more warnings than fit here: {len(messages) - 5} more", "warning")
    return redirect(address, 303)
