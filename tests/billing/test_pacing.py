"""A small run of the simulation in `bench/pacing.py`."""

from pytest import approx

from bench.pacing import Scenario, Simulation, day_shape
from tests.support.needs import dataset


def test_goals_are_met_evenly_through_a_spike_an_outage_and_a_quiet_spell(tmp_path):
    incidents = range(38, 39), range(31, 37), range(44, 48)
    scenario = Scenario(400, 3, 6, 1, 28, *incidents)
    shape = day_shape(dataset("taobao-ads") / "clicks.csv")

    simulation = Simulation(tmp_path, scenario, shape).run()
    results = simulation.results()

    assert 0.99 <= min(results["goals"]) <= max(results["goals"]) <= 1
    # At 08:00 on the last day. A flat line would be 9% further on.
    assert simulation.used["goal0"][55] == approx((2 + shape[:8].sum()) / 3, abs=0.04)
    assert min(results["twentyLast"]) > 18
    assert results["unbilled"] < 0.01
    assert results["verdicts"]["oversold"] == "unlikely"
