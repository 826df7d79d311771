"""Why is my campaign not delivering?"""

import pytest

from tests.support.clients import Api
from tests.support.traffic import ask

CPM = {"pricing": "cpm", "price": "2"}


def report(api, campaign="mine"):
    return api.get("/v1/reports/losses", campaignId=campaign)


def losses(api, campaign="mine"):
    return {row["reason"]: row["slots"] for row in report(api, campaign)["rows"]}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"placements": ["side"]}, "placements"),
        ({"status": "paused"}, "status"),
        ({"start": "2024-07-01"}, "start"),
        ({"ads": []}, "noAds"),
        ({"devices": ["tablet"]}, "devices"),
        ({"keyValues": {"section": ["sport"]}}, "keyValues"),
        ({"countries": ["FR"]}, "countries"),
        ({"areas": ["Lyon"]}, "areas"),
        ({"segments": ["buyers"]}, "segments"),
        ({"cap": "0/24h"}, "cap"),
        ({"hours": ["Sun"]}, "hours"),
        ({"dailyBudget": "0"}, "dailyBudget"),
        ({"price": "0.5"}, "floor"),
        ({"priority": "house", "price": None}, "priority"),
        ({"priority": "sponsorship", "share": 0}, "share"),
        ({}, "outbid"),
    ],
)
def test_each_rule_is_named_with_what_to_change(api, fields, reason):
    api.ok("PUT", "/v1/placements/top", {"minCpm": "1"})
    api.campaign("rival", comp="Rival", pricing="cpm", price="9")
    api.campaign("mine", **CPM | fields)

    for _ in range(3):
        api.slot(placement="top")

    [row] = report(api)["rows"]
    assert (row["reason"], row["slots"], row["share"]) == (reason, 3, 1)
    assert not row["advice"].startswith("The filter")
    assert report(api, "rival")["won"] == 3


def test_wins_and_losses_add_up_exactly_at_low_traffic_over_all_workers(site, api, now):
    goal = {"priority": "guaranteed", "goal": 100, "end": "2024-06-30"}
    api.campaign("mine", countries=["FR"], placements=["top"], **goal, **CPM)
    other = site.worker(now=now)

    ask(api.app, 5, placement="top", country="FR")
    ask(other.app, 7, placement="top", country="DE")
    ask(other.app, 20, placement="side")
    other.app.traffic.save()

    found = report(api)
    assert (found["slots"], found["won"], found["sampled"]) == (32, 1, False)
    assert list(losses(api).items()) == [("countries", 7), ("pacing", 4), ("placements", 20)]
    assert "1 of 12" in found["summary"]


def test_a_campaign_that_waits_for_the_strategy_is_told_so(api):
    api.ad("sofa", adMoney="0.10"), api.ad("desk", adMoney="0.10")
    api.campaign("mine", price="5")
    api.campaign("promised", priority="guaranteed", goal=9, end="2024-06-30", countries=["FR"])
    api.click(ip="11.11.11.1", adId="sofa")

    api.slot()
    api.push(ip="11.11.11.1", ipCountry="FR")
    api.slot(candidates=["sofa"])

    assert losses(api) == {"strategy": 2, "candidates": 1}
    assert losses(api, "promised") == {"countries": 2, "push": 1}


def test_a_low_bid_that_the_strategy_proposed_is_outbid(api):
    for merchant in "ABC":
        api.ad(merchant, "Bikes", "5", merchant)
    api.campaign("mine", price="1")
    api.click(ip="11.11.11.1", adId="A")

    api.slot()

    assert losses(api) == {"outbid": 1}


def test_a_slot_is_judged_by_the_page_as_it_was_then(api):
    api.campaign("rival", comp="Rival", pricing="cpm", price="9")
    api.campaign("mine", **CPM)

    api.page({}, {}, {})

    assert (report(api)["won"], losses(api)) == (1, {"outbid": 1, "duplicate": 1})


def test_the_rules_of_its_ads_are_told_apart_from_its_own(api):
    api.campaign("mine", **CPM)
    api.ok("PATCH", "/v1/ads/mine", {"status": "paused"})
    api.slot()

    assert losses(api) == {"adSchedule": 1}


def test_no_ads_and_no_traffic_are_said_in_words(api):
    api.campaign("mine", ads=[], placements=["sidebar"], **CPM)
    assert "has no ads" in report(api)["summary"]
    assert "asked for no slots" in report(api)["summary"]

    api.slot(placement="side-bar")

    assert 'on its placements, sidebar; did you mean "side-bar"?' in report(api)["summary"]


def test_heavy_traffic_is_sampled_and_still_adds_up(api):
    api.app.traffic.random.seed(1)
    api.campaign("mine", countries=["FR"], **CPM)

    ask(api.app, 300, country="FR")
    ask(api.app, 900, country="DE")

    found = report(api)
    assert found["sampled"] and found["slots"] == 1200
    assert found["won"] == pytest.approx(300, abs=60)


def test_the_commands_print_a_table_json_and_csv(site, cli):
    site.api.campaign("mine", countries=["FR"], **CPM)
    site.api.slot(placement="top")
    site.api.app.traffic.save()

    assert "Widen countries" in cli("report", "losses", "--campaign", "mine").stdout
    assert cli.json("report", "losses", "--campaign", "mine")["slots"] == 1
    assert "too little traffic" in cli("report", "forecast", "--campaign", "mine").stdout
    assert "matchingSlots" in cli("report", "forecast", "--campaign", "mine", "--csv").stdout
    assert "top,1,0,0.0" in cli("report", "fill", "--by", "placement", "--csv").stdout
    unknown = cli("report", "forecast", "--campaign", "mien", status=2).output
    assert '--campaign "mien" is not a campaign; did you mean "mine"?' in unknown
    assert "--campaign" in cli("report", "losses", status=2).output


def test_the_reports_need_a_known_campaign_and_are_closed_to_merchants(site, cli):
    key = cli("keys", "create", "--role=merchant", "--comp=Velo").stdout.strip()
    api = site.api
    api.campaign("mine", **CPM)

    for name in ("losses", "forecast"):
        assert api.get(f"/v1/reports/{name}", campaign="mine")["campaignId"] == "mine"
        for query in ({}, {"campaignId": "other"}):
            reply = api.call("GET", f"/v1/reports/{name}", **query)
            assert (reply.status, reply.json["field"]) == (422, "campaignId")
    for name in ("losses", "forecast", "fill"):
        assert Api(api.target, key).call("GET", f"/v1/reports/{name}?campaign=mine").status == 403


def test_a_bid_requests_floor_is_named_although_it_is_checked_after_the_request(api):
    api.campaign("low", price="0.01")
    api.ad("high", adMoney="9", url="https://shop.example/")
    api.ok("POST", "/v1/openrtb", {"id": "1", "imp": [{"id": "1", "banner": {}, "bidfloor": 1}]})

    api.app.traffic.save()

    assert "bidfloor" in api.call("GET", "/v1/reports/losses", campaignId="low").text
