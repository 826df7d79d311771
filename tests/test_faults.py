"""A short run of `make faults`. HBase itself is killed in the tests of tracking links."""

import pytest

from bench import faults


@pytest.mark.both_stores
def test_no_acknowledged_click_is_lost_or_counted_twice(site, request, tmp_path):
    hbase = request.getfixturevalue("hbase") if site.env["ADTARGET_STORE"] else None
    names = ["kill_worker", "kill_server", *(["kill_thrift", "freeze_hbase"] if hbase else [])]

    result = faults.run(site, tmp_path / "log", names, hbase, between=200)

    assert not any(result["wrong"].values()), result
    assert result["answers"]["click unanswered"] > 0
    assert result["budgetsSpent"] >= 4


def test_the_comparison_notices_a_loss(embedded):
    assert faults.compare(embedded, {"e1": True})["wrong"]["lost"] == 1
