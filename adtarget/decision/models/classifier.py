"""Predicts a visitor's industry from attributes alone, by a random forest or a small network."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from adtarget.decision.models import trees
from adtarget.decision.models.ranker import REPEATABLE
from adtarget.decision.snapshots.snapshot import Array, Snapshot

ATTRIBUTES = ("ipCountry", "ipArea", "gender", "ageGroup", "age")
Profile = tuple[str | None, ...]
"""A value for each of `ATTRIBUTES`."""
Model = dict[str, Any]
"""Plain JSON: the trees as LightGBM's text, or the network's weights as lists."""

_MIN_EXAMPLES = 10


class Classifier:
    def __init__(self, model: Model) -> None:
        self.kind: str = model["kind"]
        self._model = model
        if self.kind == "forest":
            import lightgbm

            self._forest = lightgbm.Booster(model_str=model["trees"])
        self.predict = lru_cache(4096)(self._predict)

    def chances(self, rows: Array) -> Array:
        if self.kind == "forest":
            return np.asarray(self._forest.predict(rows, num_threads=1))
        (first, second), (first_bias, second_bias) = self._model["weights"], self._model["biases"]
        out = np.maximum(rows @ np.array(first) + first_bias, 0) @ np.array(second) + second_bias
        # With two industries the network has one output, the odds of the second.
        out = np.hstack([np.zeros_like(out), out]) if out.shape[1] == 1 else out
        odds = np.exp(out - out.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _predict(self, profile: Profile) -> list[tuple[str, float]]:
        """Industries with their chances, likeliest first."""
        [chances] = self.chances(_encode([profile], self._model["values"])).tolist()
        return sorted(zip(self._model["industries"], chances, strict=True), key=lambda p: -p[1])


def load(snapshot: Snapshot) -> Classifier | None:
    model = snapshot.json("model", "attributes")
    if not model or (model["kind"] == "forest" and not trees.available()):
        return None
    return Classifier(model)


def train(examples: Sequence[tuple[Profile, str]]) -> Model | None:
    """Fit both kinds to clicks in time order; keep the one that predicts the last fifth better."""
    industries = sorted(name for name, _ in Counter(hy for _, hy in examples).most_common(30))
    examples = [example for example in examples if example[1] in industries]
    if len(industries) < 2 or len(examples) < _MIN_EXAMPLES:
        return None
    seen = Counter(pair for profile, _ in examples for pair in _pairs(profile))
    labelling: Model = {
        "industries": industries,
        "values": sorted(v for v, _ in seen.most_common(100)),
    }
    rows = _encode([profile for profile, _ in examples], labelling["values"])
    labels = np.array([industries.index(industry) for _, industry in examples])
    cut = len(rows) * 4 // 5

    def loss(fit: Any) -> float:
        trial = Classifier(labelling | fit(rows[:cut], labels[:cut], len(industries)))
        chances = trial.chances(rows[cut:])[np.arange(len(rows) - cut), labels[cut:]]
        return float(-np.log(chances + 1e-6).mean())

    kinds = ({"forest": _forest} if trees.available() else {}) | {"network": _network}
    losses = {kind: loss(fit) for kind, fit in kinds.items()}
    fit = kinds[min(losses, key=losses.__getitem__)]
    return labelling | fit(rows, labels, len(industries)) | {"heldOutLoss": losses}


def _forest(rows: Array, labels: Array, classes: int) -> Model:
    import lightgbm

    parameters = {
        "objective": "multiclass",
        "num_class": classes,
        "boosting": "rf",
        "num_leaves": 16,
        "bagging_fraction": 0.7,
        "bagging_freq": 1,
        "min_data_in_bin": 1,
        "min_data_in_leaf": max(1, len(rows) // 100),
    }
    forest = lightgbm.train(parameters | REPEATABLE, lightgbm.Dataset(rows, labels), 25)
    return {"kind": "forest", "trees": forest.model_to_string()}


def _network(rows: Array, labels: Array, classes: int) -> Model:
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    # Add a blank example of each industry, or one that `labels` lacks would get no output.
    rows = np.vstack([rows, np.zeros((classes, rows.shape[1]))])
    # scikit-learn warns when it stops at `max_iter`, which we keep low for speed.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        network = MLPClassifier([12], solver="lbfgs", alpha=0.01, max_iter=100, random_state=1)
        network.fit(rows, np.append(labels, range(classes)))
    weights = [layer.tolist() for layer in network.coefs_]
    return {
        "kind": "network",
        "weights": weights,
        "biases": [b.tolist() for b in network.intercepts_],
    }


def _pairs(profile: Profile) -> list[str]:
    given = zip(ATTRIBUTES[:-1], profile, strict=False)
    return [f"{name}={value.casefold()}" for name, value in given if value]


def _encode(profiles: Sequence[Profile], values: Sequence[str]) -> Array:
    """A column for each common value, then the age, and whether it is known."""
    columns = {value: place for place, value in enumerate(values)}
    rows = np.zeros((len(profiles), len(values) + 2))
    for row, profile in zip(rows, profiles, strict=True):
        row[[columns[pair] for pair in _pairs(profile) if pair in columns]] = 1
        if (age := profile[-1] or "").isdecimal():
            row[-2:] = (min(int(age), 150) - 35) / 10, 1
    return rows
