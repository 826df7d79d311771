"""Counts the slots that a request decided, for the reports and for Prometheus."""

from collections.abc import Sequence

from adtarget.decision.decider import Decision
from adtarget.web import metrics
from adtarget.web.context import app


def note(page: Sequence[Decision]) -> None:
    app.traffic.note(page)
    metrics.SLOTS.inc(len(page))
    metrics.FILLED_SLOTS.inc(sum(bool(decision.ads) for decision in page))
