"""Gradient-boosted trees that correct the counted rate. Its log odds are their starting point.

So the model follows the live counts between builds, and knows a new ad as well as they do.
"""

import numpy as np

from adtarget.decision.click_rates.features import CATEGORIES, FEATURES
from adtarget.decision.models import trees
from adtarget.decision.models.ranker import REPEATABLE
from adtarget.decision.snapshots.snapshot import Array, Snapshot

_MOST_TREES = 80
_PATIENCE = 8
# More of these never means fewer clicks. Saying so keeps a log with few clicks from misleading it.
_RAISING = ("visitorLift", "visitorPlacementLift", "visitorIndustryLift", "queryShareInAd")


class ClickModel:
    def __init__(self, text: str) -> None:
        import lightgbm

        self.text = text
        self._booster = lightgbm.Booster(model_str=text)
        self.is_usable = self._booster.feature_name() == list(FEATURES)

    def predict(self, rows: Array, attention: Array | float = 1) -> Array:
        """`attention` is the factor of each row's position."""
        odds = _log_odds(rows[:, 0] * attention)
        odds += self._booster.predict(rows, raw_score=True, num_threads=1)
        return np.asarray(1 / (1 + np.exp(-odds)))


def load(snapshot: Snapshot) -> ClickModel | None:
    """None if the snapshot has no model, or one that this release or host cannot run."""
    if not (text := snapshot.get("model", "clicks")) or not trees.available():
        return None
    model = ClickModel(text.decode())
    return model if model.is_usable else None


def train(rows: Array, attention: Array, clicked: Array) -> ClickModel:
    """The rows are in time order. Their last seventh says when to stop adding trees."""
    import lightgbm

    def data(part: slice) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            rows[part],
            clicked[part],
            init_score=_log_odds(rows[part, 0] * attention[part]),
            feature_name=list(FEATURES),
            categorical_feature=list(CATEGORIES),
        )

    # Clicks are what it learns from, however many impressions there are for each.
    rarer = min(int(clicked.sum()), int((~clicked).sum()))
    parameters = REPEATABLE | {
        "objective": "binary",
        "learning_rate": 0.12,
        "num_leaves": int(np.clip(rarer // 400, 4, 24)),
        "min_sum_hessian_in_leaf": 10,
        "min_gain_to_split": 10,
        "monotone_constraints": [int(name in _RAISING) for name in FEATURES],
        "lambda_l2": 20,
        "cat_smooth": 50,
        "cat_l2": 50,
        "max_bin": 63,
        "feature_fraction": 0.8,
    }
    cut = len(rows) * 6 // 7
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    trial = lightgbm.train(
        parameters, data(slice(cut)), _MOST_TREES, [data(slice(cut, None))], callbacks=[stop]
    )
    whole = lightgbm.train(parameters, data(slice(None)), max(1, trial.best_iteration))
    return ClickModel(whole.model_to_string())


def _log_odds(rates: Array) -> Array:
    rates = np.clip(rates.astype(float), 1e-7, 1 - 1e-7)
    return np.asarray(np.log(rates / (1 - rates)))
