"""How well predicted click rates match the clicks."""

import numpy as np

from adtarget.decision.snapshots.snapshot import Array


def log_loss(rates: Array, clicked: Array) -> float:
    rates = np.clip(rates, 1e-7, 1 - 1e-7)
    return float(-np.log(np.where(clicked, rates, 1 - rates)).mean())


def scores(rates: Array, clicked: Array) -> dict[str, float | None]:
    """`calibration` is the predicted number of clicks over the real one."""
    from sklearn.metrics import roc_auc_score

    has_both = clicked.any() and not clicked.all()
    return {
        "logLoss": round(log_loss(rates, clicked), 6),
        "auc": round(float(roc_auc_score(clicked, rates)), 4) if has_both else None,
        "calibration": round(float(rates.sum() / clicked.sum()), 4) if clicked.any() else None,
    }
