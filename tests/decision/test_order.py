from types import SimpleNamespace

import numpy as np
import pytest

from adtarget.decision.models import features, order, ranker


def test_numbers_in_ids_are_ordered_by_value():
    ids = ["a10", "a9", "b1", "a9-10", "a9-2", "10", "2"]

    in_order = [ids[n] for n in np.argsort(order.places(ids))]

    assert in_order == ["2", "10", "a9", "a9-2", "a9-10", "a10", "b1"]


def test_steps_are_measured_from_the_visitors_ads():
    # The visitor went from 30 back to 20 and 17. The ad at 50 is of another industry.
    same_industry = np.array([[True] * 3, [False] * 3])

    values = order.features(np.array([15, 50]), np.array([17, 20, 30]), same_industry)

    found = dict(zip(order.FEATURES, (value.tolist() for value in values), strict=True))
    assert (found["step"], found["lastStep"], found["stepOnward"]) == ([-2, 33], -3, [2, -33])
    assert (found["stepInIndustry"][0], found["stepPastFurthest"][0]) == (-2, -15)
    assert found["seenFurtherOn"] == found["seenInIndustry"] == [3, 0]


@pytest.mark.parametrize(("cases", "learns"), [(3001, True), (3000, False)])
def test_the_ranker_uses_the_order_only_with_many_cases(cases, learns):
    clicked = np.arange(2 * cases) % 2
    rows = np.zeros((len(clicked), len(features.FEATURES)), np.float32)
    rows[:, features.FEATURES.index("step")] = clicked
    rows[:, 0] = np.arange(len(rows)) // cases
    text = ranker.train(rows, clicked).encode()

    missed, hit = ranker.load(SimpleNamespace(get=lambda *key: text)).chances(rows[:2])

    assert (hit - missed > 0.9) == learns
