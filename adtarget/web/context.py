"""What every view needs: the service, and a way to answer."""

import orjson
from flask import Response, current_app

from adtarget.service import Service


def service() -> Service:
    found: Service = current_app.extensions["adtarget"]
    return found


def json_response(body: object, status: int = 200) -> Response:
    """Answer with JSON, which may be serialised already.

    Schemas document answers and do not dump them, which would cost most of the throughput.
    """
    data = body if isinstance(body, bytes) else orjson.dumps(body)
    return Response(data, status, content_type="application/json")
