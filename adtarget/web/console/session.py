"""Signing in with an API key, and the checks that run before every console view."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import cast

from flask import Flask, Request, current_app, g, request, session, url_for
from flask.blueprints import BlueprintSetupState
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf.csrf import CSRFError, CSRFProtect, generate_csrf
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from adtarget.app.keys import AD_SERVER, MERCHANT, ApiKey, key_hash
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.auth import act_as, find_key
from adtarget.web.console.pages import redirect_to, render_page, routes
from adtarget.web.context import app
from adtarget.web.public.links import public_url

_MERCHANT_VIEWS = ("console.merchant", "console.mark", "console.sign_out")
_UPLOAD_BYTES = 32 * 1024 * 1024
_SESSION = timedelta(hours=12)

_csrf = CSRFProtect()
_logins = LoginManager()


@dataclass
class _User(UserMixin):
    id: str
    """The key's hash. Each request looks it up again, so revoking the key ends the session."""
    api_key: ApiKey


class _ConsoleSessions(SecureCookieSessionInterface):
    """Flask's signed cookie, for the console only: the API and the ads never read or set one."""

    digest_method = staticmethod(sha256)

    def open_session(self, flask: Flask, request: Request) -> SecureCookieSession | None:
        if not request.path.startswith(("/console", "/demo/console")):
            return None
        # The secret may be in the store, which need not be reachable when the server starts.
        with suppress(StoreUnavailable):
            flask.secret_key = app.secrets.signing
        return super().open_session(flask, request)

    def get_cookie_path(self, flask: Flask) -> str:
        return url_for("console.overview")

    def get_cookie_secure(self, flask: Flask) -> bool:
        return public_url().startswith("https:")


@routes.record_once
def _configure(state: BlueprintSetupState) -> None:
    flask = cast(Flask, state.app)
    flask.config.update(
        SESSION_COOKIE_NAME="adtarget",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=_SESSION,
        SESSION_PROTECTION=None,  # A session survives a change of the browser's address.
        WTF_CSRF_FIELD_NAME="token",
        WTF_CSRF_CHECK_DEFAULT=False,  # The API has no cookies, so only `_check_access` checks.
        WTF_CSRF_TIME_LIMIT=None,  # A token lasts as long as its session.
        WTF_CSRF_SSL_STRICT=False,  # It compares Referer with Host, which a proxy may rewrite.
    )
    flask.session_interface = _ConsoleSessions()
    _csrf.init_app(flask)
    _logins.init_app(flask, add_context_processor=False)


@_logins.user_loader
def _find_user(hashed_key: str) -> _User | None:
    api_key = find_key(hashed_key)
    return _User(hashed_key, api_key) if api_key and api_key.role != AD_SERVER else None


@routes.before_request
def _check_access() -> Response | None:
    # The sign-in form has no CSRF token, so this header is its only protection.
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.method == "POST" and site not in ("same-origin", "none"):
        raise Forbidden("The form was sent from another site.")
    if request.endpoint == "console.sign_in":
        return None
    _require_secret()
    # The cookie's own age would not do: it starts again whenever the cookie carries a warning.
    if not current_user.is_authenticated or time.time() > session.get("until", 0):
        return redirect_to("sign_in")
    act_as(current_user.api_key, "console")
    # The CSRF check reads the body, so the limit has to be raised before it.
    if request.endpoint == "console.upload":
        request.max_content_length = _UPLOAD_BYTES
    try:
        _csrf.protect()
    except CSRFError:
        message = "The form is out of date, or from another site. Reload it and try again."
        raise Forbidden(message) from None
    if g.api_key.role == MERCHANT and request.endpoint not in _MERCHANT_VIEWS:
        if request.endpoint == "console.overview":
            return redirect_to("merchant")
        raise Forbidden("A merchant's key shows only that merchant's page.")
    return None


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Response:
    if request.method == "POST":
        return signed_in(request.form.get("key", ""))
    return render_page("sign_in")


@routes.post("/sign-out")
def sign_out() -> Response:
    session.clear()
    return redirect_to("sign_in")


def signed_in(key: str) -> Response:
    """Start a session and redirect to the key's first page, or show the sign-in form again."""
    if (user := _find_user(key_hash(key.strip()))) is None:
        return render_page("sign_in", 401, problem="That is not an admin's or a merchant's key.")
    _require_secret()
    session.clear()  # So that the previous session's CSRF token stops working.
    login_user(user)
    session["until"] = time.time() + _SESSION.total_seconds()
    generate_csrf()  # Now, so that pages opened at once share one token.
    return redirect_to("merchant" if user.api_key.role == MERCHANT else "overview")


def _require_secret() -> None:
    if not current_app.secret_key:
        raise StoreUnavailable("the secret that signs sessions is not loaded yet")
