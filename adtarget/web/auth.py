"""The key that routes under /v1 need, and what its role may do."""

from collections.abc import Callable
from hmac import compare_digest
from typing import Any, TypeVar
from wsgiref.types import WSGIEnvironment

from flask import current_app, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from adtarget.access.keys import ADMIN, MERCHANT, Grant, key_hash
from adtarget.service import Service
from adtarget.store.base import StoreAway
from adtarget.web.context import service

View = TypeVar("View", bound=Callable[..., Any])

_OWNER = Grant("", ADMIN)


def open_to(*roles: str) -> Callable[[View], View]:
    """Lets other roles than admin call a view. It goes directly above the function."""

    def mark(view: View) -> View:
        view.roles = roles  # type: ignore[attr-defined]
        return view

    return mark


def grant_for(held: Service, hashed: str) -> Grant | None:
    if compare_digest(hashed, held.admin_key_hash):
        return _OWNER
    if not held.follower.loaded:
        raise StoreAway("the keys are not loaded yet")
    return held.keys.grants.get(hashed)


def authenticate(held: Service, environ: WSGIEnvironment) -> Grant:
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    key = key.strip().encode("latin-1", "replace").decode(errors="replace")
    grant = grant_for(held, key_hash(key)) if scheme.lower() == "bearer" else None
    if grant is None:
        raise Unauthorized(
            "the key is wrong" if key else "send the header Authorization: Bearer KEY",
            www_authenticate=WWWAuthenticate("bearer"),
        )
    return grant


def authorise() -> None:
    if not request.environ["PATH_INFO"].lstrip("/").startswith("v1/"):
        return
    grant = g.grant = authenticate(service(), request.environ)
    if grant.role != ADMIN and request.endpoint:
        view = current_app.view_functions[request.endpoint]
        if grant.role not in getattr(view, "roles", ()):
            require_admin()


def own_merchant(comp: str | None) -> str | None:
    """The merchant asked about. A merchant's key may ask only about its own."""
    grant: Grant = g.grant
    if grant.role == MERCHANT and comp not in (None, grant.comp):
        raise Forbidden("a merchant's key shows only that merchant's figures")
    return grant.comp if grant.role == MERCHANT else comp


def require_admin() -> None:
    if g.grant.role != ADMIN:
        raise Forbidden(f"a key with the role {g.grant.role} may not do this")
