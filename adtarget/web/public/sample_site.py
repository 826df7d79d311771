"""A news page and a shop, served by the demo alone, to try the page tag on."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from adtarget.web.api.ads import no_such_ad
from adtarget.web.console.session import signed_in
from adtarget.web.context import app
from adtarget.web.parameters import takes

routes = Blueprint("sample", __name__, url_prefix="/demo")


@routes.get("")
def news() -> str:
    return render_template("sample.html")


@routes.get("/console")
@takes("key")
def console() -> Response:
    """Signs in by a link. Outside the demo a key never goes in a URL, which gets logged."""
    return signed_in(request.args.get("key", ""))


@routes.get("/shop/<ad_id>")
def shop(ad_id: str) -> str:
    if (ad := app.catalogue.get(ad_id)) is None:
        raise no_such_ad(ad_id)
    return render_template("sample.html", ad=ad)
