from types import SimpleNamespace

import numpy as np
import pytest

from adtarget.decision.models import sequence

ADS = np.arange(0, 60, 2)


def histories_of(*columns):
    histories = np.full((len(columns[0]), sequence.RECENT_ADS), -1)
    histories[:, : len(columns)] = np.transpose(columns)
    return histories


@pytest.fixture(scope="module")
def learned():
    """Visitors go back to their third last ad's neighbour. Ad 0 is never seen before ad 2."""
    last, second, third = np.random.default_rng(1).choice(ADS, (3, 30_000))
    seen = (last != 2) | (second != 0)
    histories = histories_of(last, second, third)[seen]
    return SimpleNamespace(arrays=sequence.train(ADS, histories, (third[seen] + 2) % 60))


def test_the_network_predicts_for_a_history_that_it_never_saw(learned):
    ads, chances = sequence.chances(learned, [2, 0, 40])

    assert ads[chances.argmax()] == 42
    assert chances.sum() == pytest.approx(1, abs=1e-4)


def test_ads_that_it_does_not_know_count_for_nothing(learned):
    _, chances = sequence.chances(learned, [2, 0, 40])

    assert sequence.chances(learned, [2, 0, 40, 7, 999])[1] == pytest.approx(chances)
    assert len(sequence.chances(learned, [7, 999])[0]) == 0


def test_a_few_clicks_train_no_network():
    arrays = sequence.train(ADS, histories_of(ADS), ADS[::-1])

    assert len(sequence.chances(SimpleNamespace(arrays=arrays), [2])[0]) == 0
