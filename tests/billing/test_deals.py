"""An event keeps the merchant, industry and price that its ad had when it was served."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clock import Now
from tests.support.site import Site

IP = "1.1.1.1"


def impressions(api, by):
    return {name: row["impressions"] for name, row in api.delivered(by=by).items()}


@pytest.mark.both_stores
def test_a_link_is_charged_the_price_and_merchant_that_it_was_served_with(api, cli):
    api.ad("sofa", "Furniture", "0.10", "A", budget="1", url="https://shop.example/")
    link = api.link(ip=IP)
    api.ad("sofa", "Cars", "9", "B", budget="1", url="https://shop.example/")

    api.open(link)

    [line] = api.get("/v1/reports/charges")["rows"]
    assert (line["comp"], line["amount"]) == ("A", "0.10")
    assert list(api.delivered(by="adHy")) == ["Furniture"]
    assert cli.json("check")["clean"]


def test_past_impressions_stay_with_their_merchant_however_they_came(site, api, cli):
    cli("replay", site.file("early.csv", "ip,adId,type,time\n3.3.3.3,sofa,impression,1717000000"))
    api.ad("sofa", "Furniture", comp="A")
    api.open(api.link("impressionUrl", ip=IP))
    api.events({"ip": "2.2.2.2", "adId": "sofa", "type": "impression"})
    cli("replay", site.file("late.csv", "ip,adId,type,time\n4.4.4.4,sofa,impression,1717000000"))

    api.ad("sofa", "Cars", comp="B")
    api.events({"ip": "5.5.5.5", "adId": "sofa", "type": "impression"})
    assert impressions(api, "comp") == {"A": 4, "B": 1}

    api.ok("DELETE", "/v1/ads/sofa")
    assert impressions(api, "comp") == {"A": 4, "B": 1}
    assert impressions(api, "adHy") == {"Furniture": 4, "Cars": 1}


def test_the_audience_of_a_merchant_does_not_move_with_an_ad(site, api, cli):
    cli("replay", site.file("early.csv", "ip,adId,time\n3.3.3.3,sofa,1717000000"))
    api.ad("sofa", "Furniture", comp="A")
    api.click(ip=IP, adId="sofa")

    api.ad("sofa", "Cars", comp="B")

    rows = cli.json("report", "audience", "--by", "industry", "--comp", "A")["rows"]
    assert rows == [{"industry": "Furniture", "visitors": 2, "clicks": 2}]


def test_an_ad_created_with_a_deleted_ones_id_is_told_of_the_earlier_spend(site, api, cli):
    assert "warnings" not in api.ad("sofa", adMoney="2.50", budget="2.50")
    api.click(ip=IP, adId="sofa")
    assert "warnings" not in api.ad("sofa", adMoney="2.50", budget="2.50")
    api.ok("DELETE", "/v1/ads/sofa")

    [warning] = api.ad("sofa", budget="2.50")["warnings"]

    assert '"sofa" spent 2.50' in warning
    api.ok("DELETE", "/v1/ads/sofa")
    file = site.file("ads.csv", "adId,adHy,adMoney,comp\nsofa,Furniture,1,A\n")
    assert cli.json("import", "ads", file)["warnings"] == [warning]


@pytest.mark.parametrize(
    ("time", "hours", "reason"),
    [
        ("2019-01-01T00:00:00Z", "", "expired"),
        ("2024-05-31T11:59:59Z", "", "expired"),
        ("2024-05-31T12:00:00Z", "", None),
        ("2024-05-30T12:00:00Z", "48", None),
    ],
)
def test_a_click_that_arrives_over_a_day_late_targets_but_is_not_billed(site, time, hours, reason):
    api = site.worker(now=Now("2024-06-01T12:00:00Z"), ADTARGET_LATE_CLICK_HOURS=hours)
    api.ad("sofa")

    assert api.click(ip=IP, adId="sofa", time=time)["reason"] == reason
    assert api.push(ip=IP)["lastClick"]["adId"] == "sofa"


def test_a_void_is_a_credit_line_and_every_total_agrees(api, cli):
    api.ad("sofa", adMoney="1.50")
    api.click(ip=IP, adId="sofa")
    api.click(ip="2.2.2.2", adId="sofa")
    charge = api.get("/v1/reports/charges")["rows"][0]["id"]

    cli("void", charge)
    cli("void", charge)

    charges = api.get("/v1/reports/charges")
    assert [row["amount"] for row in charges["rows"]] == ["1.50", "-1.50", "1.50"]
    [today] = api.get("/v1/reports/live")["rows"]
    assert charges["total"] == api.delivered()["sofa"]["spend"] == today["spend"] == "1.50"


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 999)), min_size=1, max_size=5))
def test_each_merchant_pays_what_was_offered_whatever_came_after(tmp_path_factory, terms):
    site = Site(tmp_path_factory.mktemp("deals")).empty()
    links, owed = [], {}
    for n, (comp, cents) in enumerate(terms):
        site.api.ad("sofa", adMoney=str(Decimal(cents) / 100), comp=comp)
        links.append(site.api.link(ip=f"10.{n}.0.1"))
        owed[comp] = owed.get(comp, 0) + Decimal(cents) / 100

    for link in links:
        site.api.open(link)

    assert {k: Decimal(row["spend"]) for k, row in site.api.delivered(by="comp").items()} == owed
    site.close()
