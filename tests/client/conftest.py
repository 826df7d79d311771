import io
import socket
import threading
from types import SimpleNamespace

import pytest
from werkzeug import Request, Response

from adtarget.client import Client
from tests.support.clients import KEY
from tests.support.console import serving


class Gateway:
    """A proxy before a real worker, which spoils the next requests as `faults` says."""

    def __init__(self, api):
        self._worker = api.target
        self.faults = []
        self.bodies = []

    @Request.application
    def __call__(self, request):
        self.bodies.append(request.get_data())
        request.environ["wsgi.input"] = io.BytesIO(request.get_data())
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Response):
            return fault
        if isinstance(fault, threading.Event):
            fault.wait(30)
        answer = Response.from_app(self._worker, request.environ, buffered=True)
        if fault == "lose the answer":
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return answer


@pytest.fixture
def gateway(api):
    gateway = Gateway(api)
    with serving(SimpleNamespace(target=gateway)) as gateway.url:
        yield gateway


@pytest.fixture
def client(gateway):
    with Client(gateway.url, KEY) as client:
        yield client
