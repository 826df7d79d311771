"""The key that routes under /v1 need."""

from hmac import compare_digest

from flask import request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from adtarget.web.context import service


def authorise() -> None:
    if not request.path.startswith("/v1/"):
        return
    scheme, _, key = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    given = key.strip().encode("latin-1", "replace")
    if scheme.lower() != "bearer" or not compare_digest(given, service().admin_key.encode()):
        raise Unauthorized(
            "the key is wrong" if given else "send the header Authorization: Bearer KEY",
            www_authenticate=WWWAuthenticate("bearer"),
        )
