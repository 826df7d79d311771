"""Campaigns, placements, segments and merchants, as records."""

from decimal import Decimal

import pytest

from tests.support.clients import Api
from tests.support.site import Site

EVERY_FIELD = {
    "comp": "Velo",
    "name": "Autumn",
    "status": "paused",
    "start": "2030-09-01T00:00:00Z",
    "end": "2030-09-30T23:59:59Z",
    "pricing": "cpm",
    "price": "2.50",
    "priority": "guaranteed",
    "goal": 500000,
    "budget": "1250",
    "monthlyBudget": "1000",
    "dailyBudget": "50.00",
    "pacing": "asap",
    "cap": {"impressions": 3, "hours": 24},
    "countries": ["GB"],
    "areas": ["London, Ontario"],
    "placements": ["top", "side"],
    "devices": ["phone"],
    "hours": ["Mon,Wed 09:00-17:00", "Sat", "Sun 22:00-02:00"],
    "keyValues": {"section": ["sport", "cars"]},
    "segments": ["carts"],
    "excludedSegments": ["carts"],
}
RULE = {"all": [{"type": "cart", "adHy": "Bikes", "days": 7}], "none": [{"type": "purchase"}]}
OTHERS = {
    "segments/carts": RULE,
    "placements/top": {"sizes": ["728x90"], "auction": "second", "minCpc": "0.10"},
    "merchants/Velo": {"name": "Velo Ltd", "review": False, "attributionDays": 14},
}


@pytest.mark.both_stores
def test_every_field_is_kept_and_survives_an_export(site, api, cli, tmp_path):
    given = OTHERS | {"campaigns/autumn": EVERY_FIELD}
    for path, fields in given.items():
        assert api.call("PUT", f"/v1/{path}", fields).status == 201
    api.ok("PUT", "/v1/ads/bike", {"adHy": "Bikes", "campaignId": "autumn"})
    cli("export", tmp_path / "backup")

    restored = Site(tmp_path / "restored")
    restored.cli("restore", tmp_path / "backup")

    for path, fields in given.items():
        answer = restored.api.get(f"/v1/{path}")
        assert {name: answer[name] for name in fields} == fields
        plural = path.split("/")[0]
        assert restored.api.get(f"/v1/{plural}") == {plural: [answer], "total": 1}
        assert restored.api.call("PUT", f"/v1/{path}", answer).status == 200
    assert restored.api.get("/v1/ads/bike")["comp"] == "Velo"
    cells = cli.cells("META", "campaign:autumn")
    assert (cells["price"], cells["placements"]) == ("2.50", "top,side")


def test_a_patch_merges_and_a_put_replaces(api):
    created = api.campaign("autumn", price="1", budget="5", name="Autumn")["created"]

    patched = api.ok("PATCH", "/v1/campaigns/autumn", {"budget": None, "cap": "2/1d"})
    replaced = api.ok("PUT", "/v1/campaigns/autumn", {"comp": "Velo"})

    assert (patched["name"], patched["cap"]) == ("Autumn", {"impressions": 2, "hours": 24})
    assert "budget" not in patched
    assert "name" not in api.get("/v1/campaigns/autumn")
    assert replaced["created"] == created
    assert api.call("PATCH", "/v1/campaigns/none", {}).status == 404


@pytest.mark.parametrize(
    ("path", "fields", "field"),
    [
        ("campaigns/autumn", {"goal": 5}, "end"),
        ("campaigns/autumn", {"comp": None}, "comp"),
        ("campaigns/autumn", {"comp": "Other"}, "comp"),
        ("campaigns/autumn", {"start": "2030-02-01", "end": "2030-01-01"}, "end"),
        ("campaigns/autumn", {"pricing": "cpv"}, "pricing"),
        ("campaigns/autumn", {"share": 25}, "share"),
        ("campaigns/autumn", {"cap": {"impressions": 3}}, "cap"),
        ("campaigns/autumn", {"hours": ["Mon 25:00-26:00"]}, "hours"),
        ("campaigns/autumn", {"hours": ["Weekdays"]}, "hours"),
        ("campaigns/autumn", {"devices": ["watch"]}, "devices"),
        ("campaigns/autumn", {"keyValues": {"section": []}}, "keyValues"),
        ("campaigns/autumn", {"budjet": "1"}, "budjet"),
        ("ads/bike", {"campaignId": "spring"}, "campaignId"),
        ("ads/bike", {"comp": "Other"}, "comp"),
        ("ads/bike", {"campaignId": None}, "adMoney"),
        ("placements/top", {"strategy": "magic"}, "strategy"),
        ("segments/carts", {"all": [{"type": "cart", "weeks": 1}]}, "all"),
    ],
)
def test_bad_input_names_its_field_and_changes_nothing(api, path, fields, field):
    api.campaign("autumn", ads=[], price="1")
    api.ok("PUT", "/v1/ads/bike", {"adHy": "Bikes", "campaignId": "autumn", "comp": "Velo"})
    for other, its_fields in OTHERS.items():
        api.ok("PUT", f"/v1/{other}", its_fields)
    before = api.get(f"/v1/{path}")

    reply = api.call("PATCH", f"/v1/{path}", fields)

    assert (reply.status, reply.json["field"]) == (422, field)
    assert api.get(f"/v1/{path}") == before


def test_what_is_in_use_cannot_be_deleted(site, api):
    other = site.worker()
    api.ok("PUT", "/v1/segments/carts", RULE)
    api.campaign("autumn", ads=["bike"], segments=["carts"])

    assert '"bike"' in other.call("DELETE", "/v1/campaigns/autumn").json["error"]
    assert '"autumn"' in other.call("DELETE", "/v1/segments/carts").json["error"]

    for path in ("ads/bike", "campaigns/autumn", "segments/carts"):
        assert api.call("DELETE", f"/v1/{path}").status == 204
    assert api.get("/v1/campaigns")["total"] == 0


def test_an_ad_follows_its_campaigns_price_and_merchant_unless_it_has_its_own_price(site, api):
    api.campaign("autumn", ads=["bike", "lock"], price="0.40")
    api.ok("PATCH", "/v1/ads/lock", {"adMoney": "0.70"})
    other = site.worker()

    api.ok("PATCH", "/v1/campaigns/autumn", {"price": "0.90", "comp": "Rad"})

    other.app.follower.catch_up()
    pushed = [(ad["adId"], ad["adMoney"], ad["comp"]) for ad in other.push(ip="1.1.1.1")["ads"]]
    assert pushed == [("bike", "0.90", "Rad"), ("lock", "0.70", "Rad")]


def test_a_campaign_typed_in_the_shell_counts_after_a_refresh(site, api, cli):
    api.campaign("autumn", price="1")

    site.type_in("META", "campaign:autumn", m__status=" Paused ")
    cli("refresh")

    api.app.follower.catch_up()
    assert api.slot() == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"share": 0.5}, "share is not used"),
        ({"segments": ["cartz"]}, 'did you mean "carts"'),
        ({"countries": ["Narnia"]}, "not a known country"),
        ({"pricing": "cpm"}, "has no price"),
    ],
)
def test_what_can_have_no_effect_gets_a_warning(api, fields, words):
    api.ok("PUT", "/v1/segments/carts", RULE)

    assert words in api.campaign("autumn", ads=[], **fields)["warnings"][0]


def test_all_five_deals_have_delivered_in_the_demo(demo):
    rows = Api(demo.url).delivered(by="campaignId")

    spend = {name: Decimal(row["spend"]) for name, row in rows.items() if row["impressions"]}
    assert all(spend[name] > 0 for name in ("garden-shop", "phone-launch", "home-sponsor"))
    assert spend["house"] == 0 < spend["wine-club"]
