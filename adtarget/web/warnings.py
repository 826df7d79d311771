"""Collects each request's warnings. Every answer carries the first few in headers."""

from typing import Any
from wsgiref.types import WSGIApplication

from flask import Flask, Response

from adtarget.domain import warnings

HEADER = "Adtarget-Warning"
# Proxies refuse an answer whose headers pass a few kilobytes.
_MOST_HEADERS = 5


def register(flask: Flask) -> None:
    answer: WSGIApplication = flask.wsgi_app

    def collecting(environ: Any, start_response: Any) -> Any:
        with warnings.collecting():
            return answer(environ, start_response)

    flask.wsgi_app = collecting  # type: ignore[method-assign]
    flask.after_request(_add_headers)


def _add_headers(response: Response) -> Response:
    for message in warnings.collected()[:_MOST_HEADERS]:
        response.headers.add(HEADER, message.encode("unicode_escape").decode()[:250].rstrip())
    return response
