from collections import Counter

import pytest

from tests.support.clock import Now
from tests.support.processes import eventually
from tests.support.stores import Faulty, Watched

IP = "1.1.1.1"


def test_explain_names_the_rule_that_dropped_each_ad(site):
    api = site.worker(now=Now("2024-06-01T23:59:59.5Z"))
    rules = {
        "status": "paused",
        "start": "2024-06-02",
        "end": "2024-05-31",
        "countries": ["FR"],
        "areas": ["Beijing"],
        "budget": "0",
        "dailyBudget": "0.99",
        "dailyCap": 0,
    }
    for rule, value in rules.items():
        api.ad(rule, **{rule: value})
    api.ad("size", width=728, height=90)
    api.ad("exclude")
    api.ad("fine", end="2024-06-01", countries="China, US", areas="SHANGHAI", width=300, height=250)
    api.click(ip=IP, adId="fine", ipCountry="CN", ipArea="Shanghai")

    push = api.push(ip=IP, size="300x250", exclude="exclude", explain="true")

    assert push.ids == ["fine"]
    assert push["ads"][0]["evidence"]["clicked"] == "fine"
    assert {ad["adId"]: ad["rule"] for ad in push["dropped"]} == {
        rule: rule for rule in [*rules, "size", "exclude"]
    }


def test_when_the_ten_best_are_capped_the_next_ten_come_until_tomorrow(site):
    api = site.worker(now=(now := Now()))
    ids = [f"ad{n:02}" for n in range(20)]
    for ad_id in ids:
        api.ad(ad_id, dailyCap=2)

    for _ in range(2):
        push = api.push(ip=IP, track="true")
        assert push.ids == ids[:10]
        for ad in push["ads"] * 2:
            assert api.open(ad["impressionUrl"]).headers["Content-Type"] == "image/gif"

    assert api.push(ip=IP).ids == ids[10:]
    assert api.push(ip="2.2.2.2").ids == ids[:10]
    now.advance(12 * 3600)
    assert api.push(ip=IP).ids == ids[:10]


def test_a_push_with_caps_and_budgets_makes_one_round_trip(site):
    api = site.worker(store=(store := Watched(site.store)))
    api.ad("sofa", budget="5", dailyBudget="3", dailyCap=2)
    api.click(ip=IP, userId="ann", adId="sofa")
    api.events({"ip": IP, "userId": "ann", "adId": "sofa", "type": "impression"})
    store.calls.clear()

    assert api.push(ip=IP, userId="ann", track="true").ids == ["sofa"]
    assert store.calls == [("get", "USER")]


def test_a_degraded_push_leaves_out_budgeted_and_capped_ads(embedded):
    api = embedded.worker(store=(store := Faulty(embedded.store)))
    for field in ("budget", "dailyBudget", "dailyCap", "width"):
        api.ad(field, **{field: 5})

    store.fail_call(1)

    assert api.push(ip=IP).ids == ["width"]


@pytest.mark.parametrize("stop", [("PATCH", {"status": "paused"}), ("DELETE", None)])
def test_a_stopped_ad_leaves_every_worker(site, stop):
    site.api.ad("sofa")
    api = site.serve(workers=3)

    api.ok(stop[0], "/v1/ads/sofa", stop[1])

    eventually(lambda: not any(api.push(ip=IP).ids for _ in range(30)))


def test_an_industry_confines_the_fallback_too(embedded):
    api = embedded.api
    api.ad("sofa")
    api.ad("sedan", "Cars", "9")
    api.click(ip=IP, adId="sofa")

    assert api.push(ip=IP, adHy="cars").ids == ["sedan"]
    assert api.push(ip=IP, sameIndustry="true", exclude="sofa").ids == []


def test_rotation_shows_every_ad_in_proportion_to_its_profit(embedded):
    api = embedded.api
    api.app.decider.random.seed(1)
    for ad_id, money in {"a": "6", "b": "3", "c": "1"}.items():
        api.ad(ad_id, adMoney=money)

    shown = Counter(api.push(ip=IP, rotate="true", limit=1).ids[0] for _ in range(1000))

    assert [shown[ad_id] for ad_id in "abc"] == pytest.approx([600, 300, 100], abs=45)
