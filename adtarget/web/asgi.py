"""Runs Flask on gunicorn's asyncio worker, so that no thread waits for a slow client.

The event loop reads the whole request. Only then does a2wsgi give it to Flask, in a thread.
"""

import asyncio
from typing import Any

import orjson
from a2wsgi import WSGIMiddleware
from flask import Flask

from adtarget.domain import limits

THREADS = 16
BODY_SECONDS = 15
UNFINISHED_BYTES = 32 * 1024 * 1024
"""The most that one worker holds of bodies that are still arriving."""


class _Refused(Exception):
    """Its arguments are the status and the message to answer with."""


class BufferedFlask:
    def __init__(self, flask: Flask) -> None:
        def with_raw_uri(environ: Any, start_response: Any) -> Any:
            # Views tell "%2F" from "/" by this, which WSGI servers set and a2wsgi does not.
            environ["RAW_URI"] = environ["asgi.scope"]["raw_path"].decode("latin-1")
            return flask(environ, start_response)

        # With a bounded queue, a client that does not read its answer would keep the thread.
        self._threads: Any = WSGIMiddleware(with_raw_uri, THREADS, send_queue_size=0)
        self._unfinished_bytes = 0
        self.requests_under_way = 0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.requests_under_way += 1
        try:
            await (self._answer if scope["type"] == "http" else self._threads)(scope, receive, send)
        finally:
            self.requests_under_way -= 1

    async def _answer(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        length = int(headers.get(b"content-length", 0))
        most = limits.UPLOAD_BYTES if scope["path"].startswith("/console/") else limits.BODY_BYTES
        body = b""
        # A body that is too large stays unread: Flask answers 413 from its length alone.
        if 0 < length <= most or b"transfer-encoding" in headers:
            try:
                body = await self._read_body(receive, most)
            except _Refused as refusal:
                await _send_error(send, *refusal.args)
                return
            framing = (b"content-length", b"transfer-encoding")
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] not in framing]
            scope["headers"].append((b"content-length", b"%d" % len(body)))

        async def whole_body() -> dict[str, object]:
            return {"type": "http.request", "body": body}

        await self._threads(scope, whole_body, send)

    async def _read_body(self, receive: Any, most: int) -> bytes:
        """The body, or enough of it to show that it is over the limit."""
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise _Refused(400, "the connection closed before the body ended")
                    body += message["body"]
                    self._unfinished_bytes += len(message["body"])
                    if not message["more_body"] or len(body) > most:
                        return bytes(body)
                    if self._unfinished_bytes > UNFINISHED_BYTES:
                        raise _Refused(503, "too many bodies are arriving; send this one again")
        except TimeoutError:
            raise _Refused(408, f"the body took over {BODY_SECONDS} seconds to arrive") from None
        finally:
            self._unfinished_bytes -= len(body)


async def _send_error(send: Any, status: int, message: str) -> None:
    headers = [(b"content-type", b"application/json"), (b"retry-after", b"1")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": orjson.dumps({"error": message})})
