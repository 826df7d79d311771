"""Signing in with a key, and what every page of the console shares."""

from decimal import Decimal
from hashlib import sha256
from hmac import compare_digest
from secrets import token_hex
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, url_for
from itsdangerous import BadData, URLSafeTimedSerializer
from werkzeug import Response
from werkzeug.exceptions import Forbidden, HTTPException

from adtarget.app.keys import AD_SERVER, MERCHANT, key_hash
from adtarget.domain import times
from adtarget.domain.errors import Invalid, Problem
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.auth import find_key
from adtarget.web.context import app
from adtarget.web.public.links import public_url

routes = Blueprint("console", __name__, url_prefix="/console")

_COOKIE = "adtarget"
_SESSION_SECONDS = 12 * 3600
_FOR_MERCHANTS = ("console.merchant", "console.mark", "console.sign_out")
_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:;"
    " form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)


def page(name: str, status: int = 200, **values: Any) -> Response:
    shared = {"snapshot": app.current.snapshot, "currency": app.settings.currency}
    return Response(
        render_template(f"console/{name}.html", **shared, **values), status, mimetype="text/html"
    )


def go(endpoint: str, **values: Any) -> Response:
    return redirect(url_for(f"console.{endpoint}", **values), 303)


def signed_in(key: str) -> Response:
    """The cookie holds the key's hash, so revoking the key ends the session."""
    api_key = find_key(key_hash(key.strip()))
    if api_key is None or api_key.role == AD_SERVER:
        return page("sign_in", 401, problem="That is not an admin's or a merchant's key.")
    response = go("merchant" if api_key.role == MERCHANT else "overview")
    cookie = _serializer().dumps([key_hash(key.strip()), token_hex(16)])
    secure = public_url().startswith("https:")
    path = url_for("console.overview")
    response.set_cookie(_COOKIE, cookie, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


@routes.before_request
def _admit() -> Response | None:
    is_post = request.method == "POST"
    if is_post and request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise Forbidden("The form was sent from another site.")
    if request.endpoint == "console.sign_in":
        return None
    try:
        hashed, token = _serializer().loads(request.cookies.get(_COOKIE, ""), _SESSION_SECONDS)
    except BadData:
        return go("sign_in")
    if (api_key := find_key(hashed)) is None:
        return go("sign_in")
    g.api_key, g.token = api_key, token
    if request.endpoint == "console.upload":
        request.max_content_length = 32 * 1024 * 1024
    if is_post and not compare_digest(request.form.get("token", "").encode(), token.encode()):
        raise Forbidden("The form is out of date, or from another site. Reload it and try again.")
    if api_key.role == MERCHANT and request.endpoint not in _FOR_MERCHANTS:
        if request.endpoint == "console.overview":
            return go("merchant")
        raise Forbidden("A merchant's key shows only that merchant's page.")
    return None


@routes.after_request
def _protect(response: Response) -> Response:
    response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"})
    return response


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    return signed_in(request.form.get("key", "")) if request.method == "POST" else page("sign_in")


@routes.post("/sign-out")
def sign_out() -> Response:
    response = go("sign_in")
    response.delete_cookie(_COOKIE, path=url_for("console.overview"))
    return response


@routes.errorhandler(HTTPException)
@routes.errorhandler(Problem)
def _failed(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return page("base", error.code or 500, problem=error.description)
    problem = (
        "The store is away. Try again shortly."
        if isinstance(error, StoreUnavailable)
        else str(error)
    )
    return page("base", 422 if isinstance(error, Invalid) else 503, problem=problem)


@routes.app_template_filter()
def money(amount: Decimal | str) -> str:
    """With at least two decimals, and never rounded."""
    whole, _, decimals = f"{Decimal(amount):,f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"


@routes.app_template_filter()
def figure(number: int) -> str:
    return f"{number:,}"


@routes.app_template_filter()
def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


@routes.app_template_filter()
def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


@routes.app_template_filter()
def age(moment: int) -> str:
    return duration(max(0, app.clock.now() - moment) / times.SECOND)


def _serializer() -> URLSafeTimedSerializer:
    secret = app.secrets.signing
    return URLSafeTimedSerializer(secret, "console", signer_kwargs={"digest_method": sha256})
