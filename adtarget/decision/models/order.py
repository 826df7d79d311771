"""Features from where ads stand in the order of their ids.

Shops often list products in the order of their ids, and visitors work their way along the list.
Where ids say nothing of the kind, the ranker finds no use for these features.
"""

import re
from collections.abc import Sequence

import numpy as np

from adtarget.decision.snapshots.snapshot import Array

FEATURES = (
    *("step", "stepSize", "lastStep", "stepOnward"),
    *("stepInIndustry", "stepPastFurthest", "seenFurtherOn", "seenInIndustry"),
)
# Stands for the step from an ad of the candidate's industry, where the visitor has seen none.
_NO_STEP = 2**24
_NUMBER = re.compile("[0-9]+")


def places(ad_ids: Sequence[str]) -> Array:
    """Each id's place when numbers are sorted by value, so that `a9` comes before `a10`."""
    keys = [_NUMBER.sub(lambda number: number[0].zfill(20), ad_id) for ad_id in ad_ids]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.int32)


def features(candidates: Array, seen: Array, same_industry: Array) -> tuple[Array, ...]:
    """The values of `FEATURES`, from the places of the candidates and of the visitor's ads.

    `seen` is newest first. `same_industry` has a row for each candidate and a column for each
    ad seen.
    """
    steps = candidates[:, None] - seen
    step, last_step = steps[:, 0], seen[0] - seen[:2][-1]
    in_industry = np.where(same_industry, steps, _NO_STEP)
    from_newest = in_industry[np.arange(len(steps)), same_industry.argmax(axis=1)]
    return (
        *(step, np.abs(step), last_step, step * np.sign(last_step)),
        *(from_newest, in_industry.min(axis=1), (in_industry < 0).sum(axis=1)),
        same_industry.sum(axis=1),
    )
