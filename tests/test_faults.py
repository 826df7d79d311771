"""A short run of `make faults`. HBase itself is killed in the tests of tracking links."""

import pytest

from bench.faults.comparison import compare
from bench.faults.run import run


@pytest.mark.both_stores
def test_no_event_is_lost_or_charged_twice_and_no_budget_is_passed(site, request, tmp_path):
    hbase = request.getfixturevalue("hbase") if site.env["ADTARGET_STORE"] else None
    names = ["kill_worker", "kill_server", *(["kill_thrift", "freeze_hbase"] if hbase else [])]

    result = run(site, tmp_path / "log", names, hbase, between=100)

    assert not any(result["wrong"].values()), result
    assert any("unanswered" in answer for answer in result["answers"])
    assert result["orders"] and result["closings"]
    assert result["adBudgetsSpent"] >= 3
    assert result["campaignBudgetsSpent"].keys() == {"cpc", "cpm"}


def test_the_comparison_notices_a_loss_and_a_campaign_past_its_budget(embedded):
    embedded.api.campaign("shop", price="2")
    embedded.api.click(ip="10.0.0.1", adId="shop")
    embedded.api.ok("PATCH", "/v1/campaigns/shop", {"budget": "1"})

    wrong = compare(embedded, {"e1": True}, {"v1"})["wrong"]

    assert (wrong["lost"], wrong["campaignOverBudget"]) == (2, 1)
