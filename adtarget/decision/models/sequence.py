"""A small network that gives each much-clicked ad its chance of following a visitor's trail.

Counts of pairs say nothing of a trail that was never seen whole; the network generalises.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from adtarget.decision.snapshots.snapshot import Array, Snapshot

MOST_ADS = 500
TRAIL = 20
_LEAST_MOVES = 2000
_HIDDEN = 96
_EPOCHS = 5
_CHUNK = 20_000
# The input has three blocks: the last ad, the one before it, and the whole trail, fading.
_PLACES = np.array([0, 1, *range(TRAIL)])
_BLOCKS = np.array([0, 1, *[2] * TRAIL])
_STRENGTHS = np.array([1, 0.3, *0.5 * 0.85 ** np.arange(TRAIL)], np.float32)


def train(ads: Array, trails: Array, clicked: Array) -> dict[str, Array]:
    """Arrays for the snapshot, from moves in time order among `ads`, which are sorted.

    A trail is a row of `TRAIL` ad numbers, newest first, filled up with -1.
    """
    if len(clicked) < _LEAST_MOVES or len(ads) < 3:
        return {}
    from scipy.sparse import csr_matrix
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    columns, strengths = _inputs(ads, trails)
    starts = np.arange(len(trails) + 1) * len(_PLACES)
    rows = csr_matrix((strengths.ravel(), columns.ravel(), starts), (len(trails), 3 * len(ads)))
    rows.eliminate_zeros()
    network = MLPClassifier(
        [_HIDDEN], "tanh", alpha=0.01, batch_size=512, learning_rate_init=0.004, random_state=1
    )
    chunks = np.array_split(np.arange(len(clicked)), len(clicked) // _CHUNK + 1)
    lately: deque[list[Array]] = deque(maxlen=len(chunks))
    with threadpool_limits(1):
        for chunk in chunks * _EPOCHS:
            network.partial_fit(rows[chunk], clicked[chunk], classes=ads)
            lately.append([layer.copy() for layer in network.coefs_ + network.intercepts_])
    # The mean over the last epoch predicts better than the weights at any one moment.
    return {"sequence_ads": ads} | {
        f"sequence_{name}": np.mean([layers[n] for layers in lately], axis=0)
        for n, name in enumerate(("in", "out", "in_bias", "out_bias"))
    }


def chances(snapshot: Snapshot, seen: Sequence[int]) -> tuple[Array, Array]:
    """The ads that the network knows, sorted, and the chance of each; none if it has no guess."""
    arrays = snapshot.arrays
    if (ads := arrays.get("sequence_ads")) is not None:
        columns, strengths = _inputs(ads, np.array([*seen, *[-1] * (TRAIL - len(seen))]))
        if strengths.any():
            hidden = np.tanh(
                strengths @ arrays["sequence_in"][columns] + arrays["sequence_in_bias"]
            )
            odds = hidden @ arrays["sequence_out"] + arrays["sequence_out_bias"]
            odds = np.exp(odds - odds.max())
            return ads, odds / odds.sum()
    return np.empty(0, np.int32), np.empty(0)


def _inputs(ads: Array, trails: Array) -> tuple[Array, Array]:
    taken = trails[..., _PLACES]
    places = np.minimum(np.searchsorted(ads, taken), len(ads) - 1)
    return places + _BLOCKS * len(ads), _STRENGTHS * (ads[places] == taken)
