"""Long lists of campaigns, from which a periodic review leaves out those that have stopped."""

import pytest

from tests.support.clock import Now


def ids(ads):
    return [ad["adId"] for ad in ads]


def add(site, api, count, **terms):
    """Campaign `c1` bids 1, `c2` bids 2, and so on. Each has one ad of the same id."""
    editor = api.app.editors["campaigns"]
    names = {f"c{n}": str(n) for n in range(1, count + 1)}
    given = ({"campaignId": c, "comp": c, "price": price, **terms} for c, price in names.items())
    editor.definitions.table.put([editor.prepare(fields, None) for fields in given])
    editor.announce(names)
    ads = "adId,adHy,campaignId\n" + "".join(f"{name},Bikes,{name}\n" for name in names)
    site.cli("import", "ads", site.file("ads.csv", ads))
    api.app.follower.catch_up()


@pytest.mark.parametrize("pricing", ["cpm", "cpc"])
@pytest.mark.parametrize("count", [20, 320])
def test_an_edit_holds_at_once_and_a_start_within_a_review(site, count, pricing):
    api = site.worker(now=(now := Now("2024-06-01T11:59:59.900Z")))
    add(site, api, count, pricing=pricing, start="2024-06-01T12:00:00Z")
    assert api.slot() == []

    api.ok("PATCH", "/v1/campaigns/c2", {"start": None})
    assert ids(api.slot(count=2)) == ["c2"]

    now.time += 400
    api.app.decider.review_campaigns()
    assert ids(api.slot(count=2)) == [f"c{count}", f"c{count - 1}"]

    api.ok("PATCH", f"/v1/campaigns/c{count}", {"status": "paused"})
    api.ok("DELETE", f"/v1/ads/c{count - 1}")
    api.ok("PATCH", "/v1/campaigns/c1", {"price": "999"})
    assert ids(api.slot(count=2)) == ["c1", f"c{count - 2}"]
    assert ids(api.slot(count=3, candidates=["c3", f"c{count}", "c4"])) == ["c4", "c3"]


def test_every_house_campaign_of_a_long_list_has_turns(site):
    api = site.worker(now=(now := Now()))
    add(site, api, 30, priority="house")
    shown = set()

    for _ in range(60):
        shown.update(ids(api.slot(count=10)))
        now.advance(1)

    assert len(shown) == 30


def test_the_highest_bid_wins_although_the_strategy_proposes_it_last(api):
    for comp in "ABCD":
        api.ad(comp, adMoney="0.01", comp=comp)
    api.campaign("commission", pricing="cpa", price="500")

    assert ids(api.slot()) == ["commission"]
