"""Serves uploaded images, by a name that only someone who has seen the image can know."""

import re

from flask import Response, request
from werkzeug.exceptions import NotFound

from adtarget.domain.images import MEDIA_TYPES, Image
from adtarget.web.context import app
from adtarget.web.openapi import Routes
from adtarget.web.public.links import public_url

routes = Routes("pictures", __name__, description="For browsers, with no key.")

_NAME = re.compile(rf"[0-9a-f]{{64}}\.({'|'.join(MEDIA_TYPES)})")
# A valid image may carry markup among its bytes, so a browser must never treat it as a page.
_HEADERS = {
    "Cache-Control": "public, max-age=86400, immutable",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "X-Content-Type-Options": "nosniff",
}


def image_fields(image: Image) -> dict[str, str | int]:
    """The fields of an ad that shows this image and nothing else."""
    address = f"{public_url()}/images/{image.name}"
    return {"image": address, "width": image.width, "height": image.height}


@routes.get("/images/<name>")
@routes.doc(security=[], operationId="getImage")
@routes.alt_response(200, success=True, description="The bytes that were uploaded.")
def image(name: str) -> Response:
    """An uploaded image"""
    found = _NAME.fullmatch(name)
    if not (found and (data := app.images.read(name))):
        raise NotFound("there is no such image")
    response = Response(data, mimetype=MEDIA_TYPES[found[1]], headers=_HEADERS)
    response.set_etag(name)
    response.make_conditional(request)
    return response
