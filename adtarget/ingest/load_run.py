"""`replay --url`: a load test that sends a push and then the event, for each row of a log."""

import statistics
import threading
import time
from array import array
from collections import Counter
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from queue import Queue
from typing import Any
from urllib.parse import urlencode, urlsplit

import orjson

from adtarget.domain import times
from adtarget.domain.errors import Invalid, Problem
from adtarget.domain.events import Event, event_fields, parse_event
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.loading import parsed
from adtarget.ingest.records import Record

_TIMEOUT_SECONDS = 30


class _Client:
    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._connection = kind(parts.netloc, timeout=_TIMEOUT_SECONDS)
        self._root = parts.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def call(self, path: str, body: object = None) -> dict[str, Any]:
        """The JSON answer. Raises `Invalid` with a general cause, so errors can be grouped."""
        method, data = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        try:
            self._connection.request(method, self._root + path, data, self._headers)
            reply = self._connection.getresponse()
            text = reply.read()
            if reply.status not in (200, 201):
                raise Invalid("the service", f"answered {reply.status} {reply.reason}")
            return dict(orjson.loads(text))
        except (OSError, HTTPException, ValueError) as error:
            self._connection.close()
            raise Invalid("the service", f"gave no answer ({type(error).__name__})") from None


class LoadRun:
    """Latency is measured from when a row was due, so a stall counts in every row it delays."""

    def __init__(
        self,
        url: str,
        key: str,
        clock: times.Clock,
        counts: LoadCounts,
        rate: float | None,
        speed: float | None,
        connections: int,
    ) -> None:
        try:
            _Client(url, key).call("/v1/push?ip=0.0.0.0&limit=1")
        except (Invalid, HTTPException) as error:
            raise Problem(f"{url}: {error}; check the URL and ADTARGET_API_KEY") from None
        self._clock, self._counts, self._rate, self._speed = clock, counts, rate, speed
        self._queue: Queue[tuple[str, Record, Event, float | None] | None] = Queue(connections)
        self._counts_lock = threading.Lock()
        self._latencies = {"push": array("f"), "click": array("f")}
        self._errors: Counter[str] = Counter()
        self._degraded = self._rows = 0
        self._first: tuple[float, int] | None = None
        self._latest = 0
        self._senders = [
            threading.Thread(target=self._send_all, args=(_Client(url, key),), daemon=True)
            for _ in range(connections)
        ]
        for sender in self._senders:
            sender.start()

    def send(self, file: str, records: Iterator[Record]) -> None:
        for record in records:
            try:
                event = parsed(record, lambda fields: parse_event(fields, self._clock, live=False))
            except Invalid as error:
                with self._counts_lock:
                    self._counts.reject(file, record, error)
                continue
            due = self._schedule(event)
            if due is not None:
                time.sleep(max(0, due - time.monotonic()))
            self._queue.put((file, record, event, due))

    def finish(self) -> dict[str, Any]:
        for _ in self._senders:
            self._queue.put(None)
        for sender in self._senders:
            sender.join()
        seconds = time.monotonic() - self._first[0] if self._first else 0
        return {
            "seconds": round(seconds, 3),
            "rowsPerSecond": round(self._rows / seconds, 1) if seconds else 0,
            "errors": dict(self._errors),
            "degraded": self._degraded,
            "latencyMs": {
                name: _percentiles(latencies) for name, latencies in self._latencies.items()
            },
        }

    def _schedule(self, event: Event) -> float | None:
        """When the row is due, on the monotonic clock. None if the run is not paced."""
        self._first = started, first_event_time = self._first or (time.monotonic(), event.time)
        self._rows += 1
        if self._rate:
            return started + (self._rows - 1) / self._rate
        if self._speed:
            # A row that is older than the one before it is due at the same time as that one.
            self._latest = max(self._latest, event.time)
            return started + (self._latest - first_event_time) / times.SECOND / self._speed
        return None

    def _send_all(self, client: _Client) -> None:
        while item := self._queue.get():
            file, record, event, due = item
            due = time.monotonic() if due is None else due
            visitor = {k: v for k, v in (("ip", event.ip), ("userId", event.user_id)) if v}
            if visitor:
                push = self._timed("push", due, client, f"/v1/push?{urlencode(visitor)}")
                with self._counts_lock:
                    self._degraded += isinstance(push, dict) and "degraded" in push
            fields = event_fields(event) | {"bill": False}
            if event.type == "click":
                answer = self._timed("click", due, client, "/v1/clicks", fields)
            else:
                answer = self._timed("click", due, client, "/v1/events", {"events": [fields]})
            if isinstance(answer, dict) and answer.get("rejected"):
                answer = Invalid("the service", f"refused it: {answer['rejected'][0]['error']}")
            with self._counts_lock:
                outcome = answer if isinstance(answer, Invalid) else bool(answer.get("stored"))
                self._counts.count(file, record, outcome)

    def _timed(
        self, name: str, due: float, client: _Client, path: str, body: object = None
    ) -> dict[str, Any] | Invalid:
        try:
            return client.call(path, body)
        except Invalid as error:
            with self._counts_lock:
                self._errors[f"{name} {error.reason}"] += 1
            return error
        finally:
            self._latencies[name].append((time.monotonic() - due) * 1000)


def _percentiles(latencies: "array[float]") -> dict[str, float]:
    if not latencies:
        return {}
    cuts = statistics.quantiles(
        latencies * 2 if len(latencies) == 1 else latencies, n=1000, method="inclusive"
    )
    marks = {"p50": cuts[499], "p90": cuts[899], "p99": cuts[989], "p99.9": cuts[998]}
    return {name: round(value, 2) for name, value in (marks | {"max": max(latencies)}).items()}
