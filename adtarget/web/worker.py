"""Gunicorn's threaded worker, changed so that no thread ever waits for a slow client.

A request gets a thread only once all of it has arrived. Until then it costs a buffer in the event
loop, and when buffers or connections run short the longest wait is the one that is dropped.
"""

import re
import select
import selectors
import socket
import struct
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

from adtarget.domain import limits
from adtarget.storage.stores.base import WouldWait, hurried

REQUEST_SECONDS = 15
_LINGER_SECONDS = 2
_REQUESTS_A_CONNECTION = 200
_HEAD_BYTES = 64 * 1024
_BUFFERED_BYTES = 32 * 1024 * 1024
_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*(\d{1,18})")
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,15}")
_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\nContent-Length: 0\r\n\r\n"


@dataclass(slots=True)
class _Wait:
    deadline: float
    data: bytearray = field(default_factory=bytearray)
    was_told_to_continue: bool = False


class PatientWorker(ThreadWorker):
    nr_conns: int

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._waiting: dict[Any, _Wait] = {}
        self._buffered = 0
        self._in_a_hurry = Context()
        self._in_a_hurry.run(hurried.set, True)

    def enqueue_req(self, conn: Any) -> None:
        if not conn.initialized:
            conn.init()
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                conn.sock.setsockopt(
                    socket.SOL_SOCKET, option, struct.pack("ll", REQUEST_SECONDS, 0)
                )
        ahead = bytearray(conn.parser.unreader.take_buffered())
        self._receive(conn, _Wait(time.monotonic() + REQUEST_SECONDS, ahead))

    def finish_request(self, conn: Any, future: Any) -> None:
        if future.cancelled() or future.exception() or future.result():
            super().finish_request(conn, future)
        else:
            self._linger(conn)

    def handle_request(self, request: Any, conn: Any) -> bool:
        # A client's pool can land on one worker. Reconnecting, it finds the one that is idle.
        if conn.parser.req_count >= _REQUESTS_A_CONNECTION:
            request.force_close()
        return bool(super().handle_request(request, conn))

    def murder_pending(self) -> None:
        """Called on every turn of the event loop."""
        while self._waiting:
            conn, wait = next(iter(self._waiting.items()))
            is_crowded = (
                self._buffered > _BUFFERED_BYTES or self.nr_conns >= self.worker_connections
            )
            if wait.deadline > time.monotonic() and not is_crowded:
                return
            self._close(conn)

    def _keepalive_after(self, conn: Any, keepalive: bool) -> bool:
        # The rest of a body that was too large is not worth a thread's wait.
        return bool(conn.is_whole and super()._keepalive_after(conn, keepalive))

    def _receive(self, conn: Any, wait: _Wait) -> None:
        received = _read(conn.sock)
        wait.data += received or b""
        self._buffered += len(received or b"") if conn in self._waiting else 0
        end = wait.data.find(b"\r\n\r\n", 0, _HEAD_BYTES)
        head = bytes(wait.data[: end + 2]).lower()
        if end >= 0 and (is_whole := _is_whole(head, wait.data, end + 4)) is not None:
            self._stop_waiting(conn)
            conn.is_whole = is_whole
            conn.parser.unreader.unread(wait.data)
            is_alone = len(wait.data) == end + 4 + _length(head)
            if is_alone and self.app.is_quick(head) and _is_writable(conn.sock):
                self._answer_here(conn, wait.data)
            else:
                super().enqueue_req(conn)
        elif received == b"":
            self._close(conn)
        elif end < 0 and len(wait.data) >= _HEAD_BYTES:
            _send(conn.sock, _TOO_LARGE)
            self._linger(conn)
        else:
            if b"\r\nexpect: 100-continue" in head and not wait.was_told_to_continue:
                wait.was_told_to_continue = True
                _send(conn.sock, b"HTTP/1.1 100 Continue\r\n\r\n")
            if conn not in self._waiting:
                self._wait(conn, wait, lambda sock: self._receive(conn, wait))

    def _answer_here(self, conn: Any, request: bytearray) -> None:
        """Handing a request to a thread and back costs more than a quick one does."""
        future: Future[object] = Future()
        try:
            future.set_result(self._in_a_hurry.run(self.handle, conn))
        except WouldWait:
            conn.parser.finish_body()
            conn.parser.mesg = None
            conn.parser.unreader.unread(request)
            super().enqueue_req(conn)
        else:
            self.finish_request(conn, future)

    def _linger(self, conn: Any) -> None:
        """Let the client read the answer before the socket closes, without waiting for it here."""
        self._stop_waiting(conn)
        try:
            conn.sock.shutdown(socket.SHUT_WR)
        except OSError:
            self._close(conn)
            return

        def discard(sock: socket.socket) -> None:
            if _read(sock) == b"":
                self._close(conn)

        self._wait(conn, _Wait(time.monotonic() + _LINGER_SECONDS), discard)

    def _wait(self, conn: Any, wait: _Wait, on_readable: Callable[[Any], None]) -> None:
        self._waiting[conn] = wait
        self._buffered += len(wait.data)
        self.poller.register(conn.sock, selectors.EVENT_READ, on_readable)

    def _stop_waiting(self, conn: Any) -> None:
        if wait := self._waiting.pop(conn, None):
            self._buffered -= len(wait.data)
            self.poller.unregister(conn.sock)

    def _close(self, conn: Any) -> None:
        self._stop_waiting(conn)
        self.nr_conns -= 1
        conn.close()


def _is_whole(head: bytes, data: bytearray, body_at: int) -> bool | None:
    """False if the body is too large to wait for, and None while more of it is to come."""
    if b"\r\ntransfer-encoding:" in head:
        if _has_last_chunk(data, body_at):
            return True
        return False if len(data) > 2 * limits.BODY_BYTES else None
    if (length := _length(head)) > limits.BODY_BYTES:
        return False
    return True if len(data) - body_at >= length else None


def _length(head: bytes) -> int:
    return int(found[1]) if (found := _LENGTH.search(head)) else 0


def _has_last_chunk(data: bytearray, at: int) -> bool:
    """Also true of chunks that are malformed, which gunicorn will refuse."""
    while (end := data.find(b"\r\n", at)) >= 0:
        if not (size := _CHUNK_SIZE.match(data, at)):
            return True
        if not int(size[0], 16):
            return data.find(b"\r\n\r\n", end) >= 0
        at = end + int(size[0], 16) + 4
    return False


def _read(sock: socket.socket) -> bytes | None:
    """Empty once the client has gone, and None if nothing has come yet."""
    try:
        return sock.recv(_HEAD_BYTES, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None
    except OSError:
        return b""


def _is_writable(sock: socket.socket) -> bool:
    """False for a client that asks and does not read."""
    poll = select.poll()
    poll.register(sock, select.POLLOUT)
    return bool(poll.poll(0))


def _send(sock: socket.socket, data: bytes) -> None:
    with suppress(OSError):
        sock.send(data, socket.MSG_DONTWAIT)
