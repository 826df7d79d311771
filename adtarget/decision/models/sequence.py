"""A small neural network that predicts the next clicked ad from a visitor's recent ads.

Counts of pairs know only the sequences that were seen. The network also handles new ones.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from adtarget.decision.snapshots.snapshot import Array, Snapshot

MOST_ADS = 500
RECENT_ADS = 20
_MIN_EXAMPLES = 2000
_HIDDEN = 96
_EPOCHS = 5
_CHUNK = 20_000
# The input has three blocks: the last ad, the one before it, and all recent ads, with older
# ones weighted less.
_PLACES = np.array([0, 1, *range(RECENT_ADS)])
_BLOCKS = np.array([0, 1, *[2] * RECENT_ADS])
_STRENGTHS = np.array([1, 0.3, *0.5 * 0.85 ** np.arange(RECENT_ADS)], np.float32)


def train(ads: Array, histories: Array, clicked: Array) -> dict[str, Array]:
    """The network's arrays for the snapshot. It predicts only `ads`, which are sorted.

    The examples are in time order. Each row of `histories` holds the `RECENT_ADS` ad numbers that
    came before a click, newest first, padded with -1.
    """
    if len(clicked) < _MIN_EXAMPLES or len(ads) < 3:
        return {}
    from scipy.sparse import csr_matrix
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    columns, strengths = _inputs(ads, histories)
    starts = np.arange(len(histories) + 1) * len(_PLACES)
    rows = csr_matrix((strengths.ravel(), columns.ravel(), starts), (len(histories), 3 * len(ads)))
    rows.eliminate_zeros()
    network = MLPClassifier(
        [_HIDDEN], "tanh", alpha=0.01, batch_size=512, learning_rate_init=0.004, random_state=1
    )
    chunks = np.array_split(np.arange(len(clicked)), len(clicked) // _CHUNK + 1)
    last_epoch: deque[list[Array]] = deque(maxlen=len(chunks))
    with threadpool_limits(1):
        for chunk in chunks * _EPOCHS:
            network.partial_fit(rows[chunk], clicked[chunk], classes=ads)
            last_epoch.append([layer.copy() for layer in network.coefs_ + network.intercepts_])
    # The mean over the last epoch predicts better than the weights at any one moment.
    return {"sequence_ads": ads} | {
        f"sequence_{name}": np.mean([layers[n] for layers in last_epoch], axis=0)
        for n, name in enumerate(("in", "out", "in_bias", "out_bias"))
    }


def chances(snapshot: Snapshot, seen: Sequence[int]) -> tuple[Array, Array]:
    """The ads that the network knows, sorted, and the chance of each; none if it has no guess."""
    arrays = snapshot.arrays
    if (ads := arrays.get("sequence_ads")) is not None:
        columns, strengths = _inputs(ads, np.array([*seen, *[-1] * (RECENT_ADS - len(seen))]))
        if strengths.any():
            hidden = np.tanh(
                strengths @ arrays["sequence_in"][columns] + arrays["sequence_in_bias"]
            )
            odds = hidden @ arrays["sequence_out"] + arrays["sequence_out_bias"]
            odds = np.exp(odds - odds.max())
            return ads, odds / odds.sum()
    return np.empty(0, np.int32), np.empty(0)


def _inputs(ads: Array, histories: Array) -> tuple[Array, Array]:
    taken = histories[..., _PLACES]
    places = np.minimum(np.searchsorted(ads, taken), len(ads) - 1)
    return places + _BLOCKS * len(ads), _STRENGTHS * (ads[places] == taken)
