"""Answers that a page's own scripts read, as Prebid.js and video players do.

The ads chosen for a visitor tell of their history. So only the publisher's sites get those, and
any other site gets ads that do not depend on who is asking.
"""

from flask import Response, request

from adtarget.domain.errors import shorten
from adtarget.domain.warnings import warn
from adtarget.web import warnings
from adtarget.web.context import app


def may_read_history() -> bool:
    """A browser names the origin of every page that could read the answer, but for our own."""
    if request.origin is None or request.origin in app.settings.tag_sites:
        return True
    warn(f'"{shorten(request.origin)}" is not in ADTARGET_TAG_SITES, so its ads are untargeted')
    return False


def let_the_page_read(response: Response) -> Response:
    """These clients send cookies, and a browser then refuses `*`. No cookie is read here."""
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    response.vary.add("Origin")
    if request.origin:
        response.access_control_allow_origin = request.origin
        response.access_control_allow_credentials = True
        response.access_control_allow_headers = ["Content-Type", "Content-Encoding"]  # type: ignore[assignment]
        response.access_control_expose_headers = [warnings.HEADER, "X-No-Bid"]  # type: ignore[assignment]
    return response
