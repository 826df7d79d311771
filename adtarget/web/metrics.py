"""Prometheus metrics. `serve` gives the workers one folder to count in, so that they add up."""

import os
from collections.abc import Iterable
from functools import cache
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from adtarget.service import Service

ROUTE = "adtarget.route"
"""In the environment of a request that is answered outside Flask."""
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

REQUESTS = Histogram("adtarget_request_seconds", "Requests.", ["route", "status"], buckets=_BUCKETS)
DEGRADED = Counter("adtarget_degraded_pushes", "Pushes answered without the store.")
EVENTS = Counter("adtarget_posted_events", "Events posted to the API.", ["outcome"])


def timed(app: WSGIApplication) -> WSGIApplication:
    series = cache(REQUESTS.labels)

    def measure(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = perf_counter()

        def respond(status: str, *rest: Any) -> Any:
            # By the route's pattern, so that callers cannot create series without end.
            rule = getattr(environ.get("werkzeug.request"), "url_rule", None)
            route = rule.rule if rule else environ.get(ROUTE, "other")
            series(route, status[:3]).observe(perf_counter() - started)
            return start_response(status, *rest)

        return app(environ, respond)

    return measure


class _Gauges:
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterable[GaugeMetricFamily]:
        held = self._service
        for name, about, value in (
            ("ads", "Ads in the catalogue.", len(held.catalogue)),
            ("store_up", "Whether the store answers.", not held.follower.store_is_slow()),
            ("waiting_events", "Link openings waiting on disk.", len(held.openings.waiting())),
        ):
            yield GaugeMetricFamily(f"adtarget_{name}", about, float(value))


def exposition(service: Service) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Gauges(service))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
