"""The shape of a week's traffic, learned from hourly counts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adtarget.billing.shape_learning import learn

DAY = 1000 + 800 * np.sin(np.arange(24) / 24 * 2 * np.pi)


def learned(counts):
    return learn(dict(enumerate(map(int, counts))), len(counts))


def furthest_apart(week, expected):
    """The widest gap between two lines through a day."""
    lines = [np.cumsum(day) / np.sum(day) for day in (week[:24], expected)]
    return np.abs(lines[0] - lines[1]).max()


def test_nothing_is_learned_from_less_than_a_day():
    assert learn({}, 1000) is None
    assert learned(DAY) is None


@pytest.mark.parametrize("spike", [1, 10])
def test_one_day_gives_a_sound_shape_even_with_a_spike(spike):
    counts = np.tile(DAY, 2)[:25]
    counts[8:10] *= spike

    week = learned(counts)

    assert furthest_apart(week, DAY) < 0.04
    assert sum(week) == pytest.approx(7 * DAY.sum(), rel=0.05)


def test_a_spike_an_outage_a_lost_day_and_an_odd_weekend_leave_no_mark():
    counts = np.tile(DAY, 28)
    counts[200:204] *= 10
    counts[340:346] = 0
    counts[9 * 24 : 10 * 24] = 0
    counts[5 * 24 : 7 * 24] /= 2

    assert learned(counts) == pytest.approx(np.tile(DAY, 7), rel=0.03)


def test_weekends_that_are_always_quiet_are_learned():
    week = np.outer([1, 1, 1, 1, 1, 0.3, 0.3], DAY).ravel()

    assert learned(np.tile(week, 2)) == pytest.approx(week, rel=0.04)


@settings(max_examples=40)
@given(st.dictionaries(st.integers(0, 100), st.integers(1, 10**6)), st.integers(0, 700))
def test_whatever_the_counts_every_hour_expects_some_traffic(slots, this_hour):
    week = learn(slots, this_hour)

    assert week is None or (len(week) == 168 and all(0 < hour < np.inf for hour in week))
