"""Trains the ranker.

When serving, its features come from a snapshot that is older than the click. So for training we
build a snapshot from the earlier clicks, and take the later clicks as examples.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from adtarget.decision.models import features, ranker, trees
from adtarget.decision.request import AdRequest
from adtarget.decision.snapshots.snapshot import Array, Snapshot, SnapshotWriter
from adtarget.decision.visitor import Visitor
from adtarget.offline import cases
from adtarget.offline.steps import clicks, pairs
from adtarget.offline.steps.job import Job

_MIN_CASES = 50
_ENOUGH_CASES = 25_000
_MOST_CASES = 30_000
_MOST_CLICKS = 400_000
_FOLDS = 3


def train_ranker(job: Job) -> None:
    """It replaces the engine's table `events`, so it is the last step."""
    examples: list[tuple[Array, Array]] = []
    end, until = cases.count_clicks(job.engine, job.until), job.until
    # Each fold takes the last fifth of the remaining clicks. A small log needs several folds.
    for fold in range(_FOLDS):
        held_out = min(end, _MOST_CLICKS) // 5
        if held_out < _MIN_CASES or len(examples) >= _ENOUGH_CASES or not trees.available():
            break
        first = cases.position_of(job.engine, end - held_out)
        since = cases.position_of(job.engine, end - _MOST_CLICKS)[0] if end > _MOST_CLICKS else 0
        snapshot = _earlier_snapshot(job, fold, since, first[0] - 1)
        walk = cases.walk(job.engine, first, until, held_out // (2 * _MOST_CASES) + 1)
        examples += _examples(snapshot, islice(walk, _MOST_CASES))
        end, until = end - held_out, first[0] - 1
    if len(examples) >= _MIN_CASES:
        rows, clicked = (np.concatenate(part) for part in zip(*examples, strict=True))
        job.output.put("model", "ranker", ranker.train(rows, clicked).encode())


def _earlier_snapshot(job: Job, fold: int, since: int, until: int) -> Snapshot:
    job.engine.run("events", since=since, until=until)
    [(events,)] = job.engine.rows("SELECT count(*) FROM events")
    output = SnapshotWriter(job.engine.scratch / f"fold-{fold}", [ad.id for ad in job.ads])
    earlier = replace(job, output=output, until=until, events=events)
    for step in (
        clicks.describe_ads,
        clicks.popularity,
        clicks.sequences,
        clicks.train_network,
        pairs.related,
        pairs.bought_with,
    ):
        step(earlier)
    output.finish(id="fold", created="1970-01-01")
    return Snapshot(output.folder)


def _examples(snapshot: Snapshot, walk: Iterator[cases.Case]) -> Iterator[tuple[Array, Array]]:
    for case in walk:
        visitor = Visitor(AdRequest(), case.time, address=case.history)
        if found := features.candidates(snapshot, visitor.ranker_input()):
            clicked = found[0] == snapshot.number(case.clicked)
            if clicked.any():
                yield found[1], clicked
