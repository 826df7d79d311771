"""Answers an ordinary push before Flask routes it, which would cost a fifth of the throughput.

It calls what the route calls. A push that is tracked or refused goes on to the route itself.
"""

from collections.abc import Iterable
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import orjson
from werkzeug.exceptions import Unauthorized

from adtarget.access.keys import AD_SERVER, ADMIN
from adtarget.domain.errors import Problem
from adtarget.service import Service
from adtarget.web import auth, metrics, push

_PATH = "/v1/push"


def for_pushes(app: WSGIApplication, held: Service) -> WSGIApplication:
    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_push = environ["PATH_INFO"] == _PATH and environ["REQUEST_METHOD"] == "GET"
        if is_push and "track=" not in environ["QUERY_STRING"]:
            with suppress(Problem, Unauthorized):
                is_allowed = auth.authenticate(held, environ).role in (ADMIN, AD_SERVER)
                ask, track = push.asked(environ)
                if is_allowed and not track:
                    body = orjson.dumps(push.answer(push.decide(held, ask, environ), track))
                    environ[metrics.ROUTE] = _PATH
                    length = ("Content-Length", str(len(body)))
                    start_response("200 OK", [("Content-Type", "application/json"), length])
                    return [body]
        return app(environ, start_response)

    return answer
