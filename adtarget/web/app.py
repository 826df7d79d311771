"""Puts the Flask application together."""

import os
from typing import Any

import orjson
from flask import Flask
from flask.json.provider import JSONProvider
from werkzeug.routing import PathConverter

from adtarget.domain import limits
from adtarget.service import Service
from adtarget.settings import read_settings
from adtarget.web import (
    ads,
    auth,
    console,
    errors,
    events,
    links,
    merchants,
    metrics,
    openapi,
    operations,
    push,
    related,
    reports,
    shortcut,
    tag,
    users,
)
from adtarget.web.openrtb import bidder


class _Orjson(JSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(obj).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return orjson.loads(s)


class _IdConverter(PathConverter):
    """Any id, even one that begins with a slash."""

    regex = ".+?"
    part_isolating = False


def create_app(service: Service | None = None) -> Flask:
    """With no service given, one is started from the environment, as a WSGI server needs."""
    if service is None:
        service = Service(read_settings(os.environ))
        service.duties.start()
    app = Flask(__name__)
    app.extensions["adtarget"] = service
    app.json = _Orjson(app)
    app.config["MAX_CONTENT_LENGTH"] = limits.BODY_BYTES
    app.url_map.merge_slashes = False
    app.url_map.converters["id"] = _IdConverter
    app.before_request(auth.authorise)

    api = openapi.create_api(app)
    for module in (
        push,
        events,
        ads,
        related,
        users,
        merchants,
        reports,
        bidder,
        tag,
        links,
        operations,
    ):
        api.register_blueprint(module.routes)
    app.register_blueprint(console.routes)
    errors.register(app)
    answering = shortcut.for_pushes(app.wsgi_app, service)
    app.wsgi_app = metrics.timed(answering)  # type: ignore[method-assign, assignment]
    return app
