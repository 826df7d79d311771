"""Scores a constant, the counts and the model on the last 20% of the impressions."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from adtarget.domain import times
from adtarget.domain.ads import Ad
from adtarget.domain.errors import Problem
from adtarget.domain.warnings import warn
from adtarget.offline import impressions
from adtarget.offline.batch.session import QuerySession
from adtarget.offline.evaluation.click_scores import scores
from adtarget.offline.steps.click_model import proven_model


def evaluate_click_rates(session: QuerySession, ads: Iterable[Ad]) -> dict[str, Any]:
    with session.engine(read_only=True) as engine:
        by_id = {ad.id: ad for ad in ads}
        examples, _ = impressions.examples(engine, by_id, 2**62, session.settings.click_rate)
    if len(examples.time) < 10 or not examples.clicked.any():
        raise Problem(
            "there are too few impressions that were followed by a click; replay a log of both"
        )
    cut = len(examples.time) * 4 // 5
    earlier, tested = examples.part(slice(cut)), examples.part(slice(cut, None))
    trained, verdict = proven_model(earlier)
    if not trained:
        warn(f"the model {verdict}. Its row shows the counts, which would be served in its place")
    predictions = {
        "constant": np.full(len(tested.time), earlier.clicked.mean()),
        "counts": tested.counted_rates,
        "model": trained.predict(tested.rows, tested.attention)
        if trained
        else tested.counted_rates,
    }
    return {
        "split": times.iso(int(tested.time[0])),
        "impressions": len(tested.time),
        "clicks": int(tested.clicked.sum()),
        "rows": [{"model": name} | scores(p, tested.clicked) for name, p in predictions.items()],
    }
