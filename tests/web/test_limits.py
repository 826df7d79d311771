"""Limits and slow clients, against a real server."""

import resource
import socket
from contextlib import ExitStack

import pytest
import requests

from adtarget.domain import limits
from bench.harness import workers_of
from tests.support.clients import KEY
from tests.support.processes import eventually

AUTHORISED = {"Authorization": f"Bearer {KEY}"}
POST = f"POST /v1/clicks HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
BODY = '{"ip": "1.1.1.1", "adId": "a"}'


@pytest.fixture
def api(embedded):
    api = embedded.serve(workers=1)
    [worker] = workers_of(api.server)
    resource.prlimit(worker, resource.RLIMIT_DATA, (2**30, 2**30))
    yield api
    assert workers_of(api.server) == [worker]


def sent(api, text):
    client = socket.create_connection(("127.0.0.1", api.server.port), timeout=10)
    client.sendall(text.encode())
    return client


@pytest.mark.parametrize(
    "start",
    [
        "",
        "GET /healthz HTTP/1.1\r\nHost",
        POST + "Content-Length: 100\r\n\r\n{",
        POST + "Transfer-Encoding: chunked\r\n\r\n5\r\n{",
        POST + "Content-Length: 99999999\r\n\r\n{",
        "GET /healthz HTTP/1.0\r\n\r\n",
    ],
    ids=["silent", "headers", "body", "chunks", "too large", "never closes"],
)
def test_many_more_slow_clients_than_threads_starve_no_one(api, start):
    with ExitStack() as clients:
        for _ in range(100):
            clients.enter_context(sent(api, start))

        # Were they holding threads, this would wait for their 15 seconds several times over.
        assert requests.get(api.target + "/healthz", timeout=10).ok


def test_a_request_that_comes_in_pieces_or_behind_another_is_served(api):
    with sent(api, f"{POST}Expect: 100-continue\r\nContent-Length: {len(BODY)}\r\n\r\n") as client:
        heard = bytearray(client.recv(1000))
        assert heard.startswith(b"HTTP/1.1 100")
        client.sendall(BODY.encode() + b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        eventually(lambda: heard.extend(client.recv(1000)) or b'"ok"' in heard)

    assert b"201 CREATED" in heard
    pieces = (piece.encode() for piece in BODY.partition(","))
    assert requests.post(api.target + "/v1/clicks", pieces, headers=AUTHORISED).status_code == 201


def test_what_is_over_a_limit_is_refused_without_being_read(api):
    with sent(api, POST + f"Content-Length: {2**40}\r\n\r\n") as client:
        assert client.recv(1000).startswith(b"HTTP/1.1 413")
    with sent(api, POST + "X: " + "x" * 70_000) as client:
        assert client.recv(1000).startswith(b"HTTP/1.1 431")
    chunks = (b" " * 2**16 for _ in range(20))
    assert requests.post(api.target + "/v1/clicks", chunks, headers=AUTHORISED).status_code == 413
    assert api.call("POST", "/v1/events", data='{"events":' + "[" * 500_000).status == 422
    assert api.call("POST", "/v1/events", {"events": [0] * 300_000}).status == 413
    assert (
        api.call("PUT", "/v1/ads/a", {"adHy": "a", "comp": "b", "adMoney": "1e999"}).status == 422
    )


def test_a_trailer_and_the_longest_query_are_served(api):
    chunks = f"Transfer-Encoding: chunked\r\n\r\n{len(BODY):x}\r\n{BODY}\r\n0\r\nX: y\r\n\r\n"
    with sent(api, POST + chunks) as client:
        assert client.recv(1000).startswith(b"HTTP/1.1 201")

    assert api.push(ip="1.1.1.1", q="沙" * (limits.TEXT_BYTES // 3)).ids == []
    assert api.call("GET", "/v1/push", ip="1.1.1.1", q="x" * (limits.TEXT_BYTES + 1)).status == 422


def test_a_click_that_waits_for_the_embedded_store_holds_up_no_push(api, embedded):
    api.ad("a")
    with embedded.store.grouped():
        client = sent(api, f"{POST}Connection: close\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}")
        # Were the click waiting in the event loop, it would fail before these were answered.
        assert all(api.push(ip="1.1.1.1").reasons == {"fallback"} for _ in range(5))

    with client:
        assert client.recv(1000).startswith(b"HTTP/1.1 201")
    assert api.delivered()["a"]["clicks"] == 1
