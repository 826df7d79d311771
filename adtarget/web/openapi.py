"""flask-smorest's setup: JSON request bodies, the OpenAPI file, and Swagger UI at /docs."""

from collections.abc import Callable
from typing import Any

import flask
import flask_smorest
from marshmallow import Schema, fields
from swagger_ui_bundle import swagger_ui_path
from webargs.flaskparser import FlaskParser

from adtarget.domain.errors import Invalid
from adtarget.web.parameters import View, takes
from adtarget.web.schemas import Answer, Query

_ABOUT = (
    "Log a click, and get ads of the same industry on the visitor's next page."
    " Press Authorize and give the API key to try the calls."
    " Any JSON answer may hold `warnings`: what was ignored, or can never match."
    " Every answer has the first five in `Adtarget-Warning` headers."
)


class Error(Answer):
    error = fields.String(required=True, metadata={"description": "The cause, in words."})
    field = fields.String(metadata={"description": "The field at fault, if one is."})


def json_body(request: flask.Request) -> dict[str, Any]:
    """Parse the body as JSON whatever its Content-Type, since `curl -d` labels JSON as a form."""
    data = request.get_data()
    # Werkzeug silently cuts a chunked body at the size limit. Reading once more raises the 413.
    if request.content_length is None:
        request.stream.read(1)
    try:
        body = flask.json.loads(data)
    except ValueError as error:
        raise Invalid("body", f"is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise Invalid("body", "must be a JSON object")
    return body


class _Parser(FlaskParser):
    def load_json(self, req: flask.Request, schema: Schema) -> Any:
        return json_body(req)


class Routes(flask_smorest.Blueprint):
    """A blueprint that is listed in the OpenAPI file, and reads bodies with `json_body`."""

    ARGUMENTS_PARSER = _Parser()

    def query(self, query: Query) -> Callable[[View], View]:
        """Declare and document a route's query parameters."""
        declare = takes(*query.attributes, repeatable=query.repeatable, lenient=query.lenient)
        document = self.doc(parameters=[{"in": "query", "schema": query.schema}])
        return lambda view: declare(document(view))


class _Api(flask_smorest.Api):
    ERROR_SCHEMA = Error


def create_api(flask_app: flask.Flask) -> flask_smorest.Api:
    flask_app.config.update(
        API_TITLE="adtarget",
        API_VERSION="1",
        OPENAPI_VERSION="3.0.3",
        OPENAPI_URL_PREFIX="/",
        OPENAPI_SWAGGER_UI_PATH="/docs",
        OPENAPI_SWAGGER_UI_URL="/docs/assets/",
        OPENAPI_SWAGGER_UI_CONFIG={"validatorUrl": None, "tryItOutEnabled": True},
        API_SPEC_OPTIONS={"info": {"description": _ABOUT}, "security": [{"key": []}]},
    )
    assets = flask.Blueprint(
        "swagger", __name__, static_folder=swagger_ui_path, static_url_path="/docs/assets"
    )
    flask_app.register_blueprint(assets)
    api = _Api(flask_app)
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    return api
