"""Checks the API key of each request under /v1, and whether its role may call the route."""

from collections.abc import Callable
from hmac import compare_digest
from typing import Any, TypeVar

from flask import current_app, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from adtarget.app.keys import ADMIN, MERCHANT, ApiKey, key_hash
from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app

View = TypeVar("View", bound=Callable[..., Any])

_KEY_FROM_SETTINGS = ApiKey("", ADMIN)


def open_to(*roles: str) -> Callable[[View], View]:
    """Let these roles call a view, as well as admin. Put it below the route's other decorators."""

    def mark(view: View) -> View:
        view.roles = roles  # type: ignore[attr-defined]
        return view

    return mark


def find_key(hashed: str) -> ApiKey | None:
    if compare_digest(hashed, app.admin_key_hash):
        return _KEY_FROM_SETTINGS
    if not app.follower.loaded:
        raise StoreUnavailable("the API keys are not loaded yet")
    return app.keys.by_hash.get(hashed)


def authenticate() -> ApiKey:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    # WSGI decodes headers as Latin-1, but clients send a key as UTF-8.
    key = key.strip().encode("latin-1", "replace").decode(errors="replace")
    api_key = find_key(key_hash(key)) if scheme.lower() == "bearer" else None
    if api_key is None:
        raise Unauthorized(
            "the key is wrong" if key else "send the header Authorization: Bearer KEY",
            www_authenticate=WWWAuthenticate("bearer"),
        )
    return api_key


def authorise() -> None:
    if not request.path.startswith("/v1/"):
        return
    api_key = g.api_key = authenticate()
    if api_key.role != ADMIN and request.endpoint:
        view = current_app.view_functions[request.endpoint]
        if api_key.role not in getattr(view, "roles", ()):
            require_admin()


def own_merchant(comp: str | None) -> str | None:
    """The merchant to answer for: `comp`, or a merchant key's own. Any other merchant is a 403."""
    api_key: ApiKey = g.api_key
    if api_key.role == MERCHANT and comp not in (None, api_key.comp):
        raise Forbidden("a merchant's key shows only that merchant's figures")
    return api_key.comp if api_key.role == MERCHANT else comp


def require_admin() -> None:
    if g.api_key.role != ADMIN:
        raise Forbidden(f"a key with the role {g.api_key.role} may not do this")
