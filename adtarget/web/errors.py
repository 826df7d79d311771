"""Turns every failure into a JSON answer that names its cause, or a plain page for a reader."""

import logging
from typing import Any

from flask import Flask, Response, render_template, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from adtarget.domain import limits
from adtarget.domain.errors import Absent, Denied, Invalid, Outdated, Problem, Refused
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web import browser
from adtarget.web.context import json_response

log = logging.getLogger(__name__)

_STATUSES = {Refused: 403, Denied: 403, Absent: 404, Outdated: 409, Invalid: 422}
_FOR_READERS = {
    404: ("Page not found", "The address may be mistyped, or cut short."),
    410: ("This ad has ended", "The advertiser has withdrawn it."),
    500: ("Something went wrong", "Please try again in a moment."),
    503: ("Something went wrong", "Please try again in a moment."),
}


def register(flask: Flask) -> None:
    flask.register_error_handler(Invalid, _invalid)
    flask.register_error_handler(StoreUnavailable, _store_unavailable)
    flask.register_error_handler(Problem, _problem)
    flask.register_error_handler(HTTPException, _http_error)


def status_of(error: Problem) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)


def first_invalid(error: ValidationError) -> Invalid:
    """The first of marshmallow's nested messages, under the innermost field's name."""
    messages: Any = error.messages
    field = "body"
    while not isinstance(messages, str):
        if isinstance(messages, dict):
            key, messages = next(iter(messages.items()))
            field = key if isinstance(key, str) and key != "_schema" else field
        else:
            messages = messages[0]
    return Invalid(field, messages)


def _invalid(error: Invalid) -> Response:
    return json_response({"error": str(error), "field": error.field}, status_of(error))


def _problem(error: Problem) -> Response:
    return _answer(str(error), status_of(error))


def _store_unavailable(error: StoreUnavailable) -> Response:
    log.warning("%s", error)
    response = _answer("the store is away; send the request again shortly", 503)
    response.headers["Retry-After"] = "1"
    return response


def _http_error(error: HTTPException) -> Response:
    # webargs wraps a failed validation in an HTTP error, and keeps the cause in `exc`.
    if isinstance(refused := getattr(error, "exc", None), ValidationError):
        return _invalid(first_invalid(refused))
    message = error.description
    if message == RequestEntityTooLarge.description:
        message = f"the body is larger than {limits.BODY_BYTES:,} bytes"
    response = _answer(message, error.code or 500)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _answer(message: str | None, status: int) -> Response:
    if status in _FOR_READERS and browser.wants_a_page() and not request.path.startswith("/v1/"):
        heading, advice = _FOR_READERS[status]
        return Response(render_template("error.html", heading=heading, advice=advice), status)
    return json_response({"error": message}, status)
