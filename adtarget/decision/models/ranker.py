"""Gradient-boosted trees that give each candidate's chance of being the next click."""

from typing import Any, NamedTuple

import numpy as np

from adtarget.decision.models import trees
from adtarget.decision.models.features import BASIC_FEATURES, FEATURES
from adtarget.decision.snapshots.snapshot import Array, Snapshot

REPEATABLE = {"seed": 1, "deterministic": True, "force_row_wise": True, "verbosity": -1}
# With more threads, training is very slow whenever a server shares the cores.
REPEATABLE["num_threads"] = 1
_MANY_CASES = 3000


class Ranker(NamedTuple):
    booster: Any
    columns: Array
    """The place in `FEATURES` of each feature that it was trained on."""

    def chances(self, rows: Array) -> Array:
        chances: Array = self.booster.predict(rows.take(self.columns, axis=1), num_threads=1)
        return chances


def train(rows: Array, clicked: Array) -> str:
    """LightGBM's text model. The fewer the cases, the smaller its trees and the fewer features."""
    import lightgbm

    cases = int(clicked.sum())
    names = FEATURES if cases > _MANY_CASES else BASIC_FEATURES
    parameters = {
        "objective": "binary",
        "learning_rate": 0.1 if cases > _MANY_CASES else 0.05,
        "num_leaves": int(np.clip(cases // 300, 4, 31)),
        "min_data_in_leaf": int(np.clip(len(rows) // 200, 5, 200)),
        "lambda_l2": 50,
        "max_bin": 63,
        "feature_fraction": 0.7,
    }
    data = lightgbm.Dataset(rows[:, : len(names)], clicked, feature_name=list(names))
    return str(lightgbm.train(parameters | REPEATABLE, data, 100).model_to_string())


def load(snapshot: Snapshot) -> Ranker | None:
    """None if the snapshot has no ranker, or one that this release or host cannot run."""
    if not (text := snapshot.get("model", "ranker")) or not trees.available():
        return None
    import lightgbm

    booster = lightgbm.Booster(model_str=text.decode())
    names = booster.feature_name()
    if not set(names) <= set(FEATURES):
        return None
    return Ranker(booster, np.array([FEATURES.index(name) for name in names]))
