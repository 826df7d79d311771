"""Will it reach its goal? The site asks for 10 slots an hour on `top`, and 4 are from France."""

import pytest
from pytest import approx

from tests.support.traffic import ask, steady

# Ten days after the traffic below, so `top` has 2,400 slots left.
DEAL = {"priority": "guaranteed", "pricing": "cpm", "price": "2", "end": "2024-06-14"}
TOP = {"placements": ["top"], **DEAL}


@pytest.fixture
def busy(api, now):
    mix = (4, {"placement": "top", "country": "FR"}), (6, {"placement": "top"})
    steady(api.app, now, 48, *mix, (2, {"placement": "side", "size": (100, 100)}))
    return api


def forecast(api, campaign="mine"):
    return api.get("/v1/reports/forecast", campaignId=campaign)


def test_a_paused_campaign_with_no_ads_is_forecast_from_its_targeting(busy):
    verdicts = {}
    for goal in (500, 950, 2000):
        busy.campaign("mine", ads=[], status="paused", goal=goal, countries=["France"], **TOP)
        found = forecast(busy)
        verdicts[found["verdict"]] = found["willMeetGoal"]

    assert (found["matchingSlots"], found["owedToOthers"], found["available"]) == (960, 0, 960)
    assert 700 < found["interval"][0] < 960 < found["interval"][1] < 1300
    assert verdicts == {"likely": True, "atRisk": True, "unlikely": False}
    assert "paused" in found["summary"] and "no ads" in found["summary"]


def test_hours_dates_sizes_and_budgets_narrow_it(busy):
    busy.campaign("hours", goal=1, hours=["09:00-15:00"], **TOP)
    busy.campaign("later", goal=1, start="2024-06-14", **TOP)
    busy.campaign("large", goal=1, **DEAL)
    busy.ok("PATCH", "/v1/ads/large", {"width": 300, "height": 250})
    busy.campaign("poor", goal=1000, budget="1", **TOP)

    matching = [forecast(busy, name)["matchingSlots"] for name in ("hours", "later", "large")]
    assert matching == [600, 240, 2400]
    poor = forecast(busy, "poor")
    assert (poor["expectedImpressions"], poor["verdict"]) == (500, "unlikely")
    assert "budget does not pay" in poor["summary"]


def test_sponsorships_and_other_goals_are_owed_first(busy):
    busy.campaign("mine", goal=1500, **TOP)
    busy.campaign("quarter", priority="sponsorship", share=0.25, placements=["top"])
    busy.campaign("signed", goal=500, **TOP)
    busy.campaign("unsigned", goal=500, status="paused", **TOP)
    busy.campaign("elsewhere", goal=100, placements=["side"], **DEAL)

    found = forecast(busy)

    assert (found["matchingSlots"], found["owedToOthers"], found["available"]) == (2400, 1100, 1300)
    assert found["willMeetGoal"] is False
    assert forecast(busy, "quarter")["available"] == approx(30 * 240 / 4, abs=1)


def test_a_bid_gets_only_the_slots_that_went_for_less(api, now):
    api.campaign("rival", comp="Rival", pricing="cpm", price="9", countries=["FR"])
    steady(api.app, now, 26, (4, {"country": "FR"}), (6, {}))
    api.campaign("mine", ads=[], pricing="cpm", price="2")

    found = forecast(api)

    assert (found["outbid"], found["available"], found["verdict"]) == (2880, 4320, "noGoal")


def test_a_cap_leaves_what_the_visitors_can_be_shown(api, now):
    regulars = [(2, {"ip": f"11.11.11.{n}"}) for n in range(5)]
    steady(api.app, now, 48, *regulars, (1, {"consent": False}))
    api.campaign("mine", goal=1000, cap="3/24h", **DEAL)

    found = forecast(api)

    assert found["matchingSlots"] == 2400
    assert found["available"] == approx(5 * 3 * 10, rel=0.12)
    assert found["verdict"] == "unlikely"


def test_offers_that_are_never_shown_do_not_count_toward_a_goal(api, now):
    api.campaign("house", priority="house")
    for n in range(100):
        api.open(api.slot({"ip": f"11.11.11.{n}"})[0]["impressionUrl"])
    ask(api.app, 100)
    api.campaign("mine", goal=10**11, **DEAL)

    found = forecast(api)

    assert found["shownRate"] == 0.5
    assert found["expectedImpressions"] == approx(found["available"] / 2, abs=1)


def test_too_little_traffic_is_said_and_not_guessed_at(api, now):
    api.campaign("mine", goal=100_000, **DEAL)

    for slots in (0, 10, 200):
        ask(api.app, slots)
        now.advance(600)
        found = forecast(api)
        assert (found["verdict"], found["willMeetGoal"]) == ("unknown", None)
        assert "too little traffic" in found["summary"]


def test_after_its_end_nothing_more_is_expected(busy):
    busy.campaign("mine", goal=5, **DEAL | {"end": "2024-06-01"})

    found = forecast(busy)

    assert (found["matchingSlots"], found["verdict"]) == (0, "unlikely")
