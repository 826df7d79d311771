"""Prometheus metrics. Under `serve`, workers write to one folder, and /metrics sums them."""

import os
from collections.abc import Iterable
from time import perf_counter

from flask import Flask, Response, g, request
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from adtarget.storage.stores.base import StoreUnavailable
from adtarget.web.context import app

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

REQUESTS = Histogram("adtarget_request_seconds", "Requests.", ["route", "status"], buckets=_BUCKETS)
DEGRADED = Counter("adtarget_degraded_pushes", "Pushes answered without the store.")
EVENTS = Counter("adtarget_posted_events", "Events posted to the API.", ["outcome"])


def register(flask: Flask) -> None:
    @flask.before_request
    def start_timer() -> None:
        g.started = perf_counter()

    @flask.after_request
    def observe(response: Response) -> Response:
        # Labelled by the route's pattern: a label for each path would make unlimited series.
        route = request.url_rule.rule if request.url_rule else "other"
        REQUESTS.labels(route, response.status_code).observe(perf_counter() - g.started)
        return response


class _Gauges:
    def collect(self) -> Iterable[GaugeMetricFamily]:
        for name, about, value in (
            ("ads", "Ads in the catalogue.", len(app.catalogue)),
            ("store_up", "Whether the store answers.", not app.follower.store_is_slow()),
            (
                "waiting_events",
                "Events from tracking links, waiting on disk.",
                len(app.spool.files()),
            ),
        ):
            yield GaugeMetricFamily(f"adtarget_{name}", about, float(value))


class _BuildGauges:
    """Builds run in other processes. These gauges are left out while the store is away."""

    def collect(self) -> Iterable[GaugeMetricFamily]:
        if app.follower.store_is_slow():
            return
        try:
            last = app.builds.last()
        except StoreUnavailable:
            return
        yield GaugeMetricFamily(
            "adtarget_build_failed",
            "Whether the last build failed.",
            float(last.failed > last.succeeded),
        )
        yield GaugeMetricFamily(
            "adtarget_build_success_timestamp_seconds",
            "When a build last succeeded, or 0.",
            last.succeeded / 1000,
        )


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Gauges())
    registry.register(_BuildGauges())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
