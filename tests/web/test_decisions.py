"""POST /v1/decisions: priorities, the auction, and a whole page in one call."""

from collections import Counter
from decimal import Decimal
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clock import Now
from tests.support.stores import Faulty, Watched

IP = "11.11.11.1"


def ids(ads):
    return [ad["adId"] for ad in ads]


def prices(ads):
    return [(ad["adId"], ad["price"]) for ad in ads]


def test_priorities_fill_a_slot_in_their_order(api):
    api.campaign("house", priority="house")
    api.ad("fallback", "Cars", "9")
    api.ad("clicked", "Furniture", "0.10")
    api.campaign("by-the-thousand", pricing="cpm", price="1")
    api.campaign("guaranteed", priority="guaranteed", goal=1000, end="2099-01-01")
    api.campaign("sponsor", priority="sponsorship", pricing="daily", price="50")
    api.click(ip=IP, adId="clicked")

    ads = api.slot(count=9)

    assert ids(ads) == ["sponsor", "guaranteed", "by-the-thousand", "clicked", "fallback", "house"]
    assert {
        name: ads[0][name] for name in ("campaignId", "comp", "priority", "pricing", "price")
    } == {
        "campaignId": "sponsor",
        "comp": "Velo",
        "priority": "sponsorship",
        "pricing": "daily",
        "price": "50",
    }


def test_a_page_takes_one_read_and_shows_no_ad_twice(site):
    api = site.worker(store=(store := Watched(site.store)))
    api.campaign("capped", ads=["a", "b", "c"], pricing="cpm", price="90", cap="2/24h", budget="99")
    api.ad("plain")
    store.calls.clear()

    slots = api.page(*({"placement": name} for name in ("top", "side", "foot", "last")), userId="7")

    assert store.calls == [("get", "USER")]
    assert [slot["placement"] for slot in slots] == ["top", "side", "foot", "last"]
    shown = [ad["adId"] for slot in slots for ad in slot["ads"]]
    assert len(set(shown)) == 3
    assert shown[2] == "plain"


def test_a_paying_ad_beats_the_house_ad_that_the_visitor_clicked(api):
    api.campaign("house", priority="house", price="5")
    api.ad("paying", "Cars", "0.01")

    assert api.click(ip=IP, adId="house")["reason"] == "free"
    assert ids(api.slot()) == ["paying"]


def test_a_sponsorship_takes_its_share_of_its_placement_beside_a_high_bidder(api):
    api.campaign("sponsor", priority="sponsorship", share=0.25, placements=["home"], price="1")
    api.ad("high", adMoney="99")

    shown = Counter(api.slot(placement="home")[0]["adId"] for _ in range(200))

    assert 48 <= shown["sponsor"] <= 52
    assert ids(api.slot(placement="news", count=2)) == ["high"]


@pytest.mark.parametrize(
    ("bids", "qualities", "count", "paid"),
    [
        ("A 2.00,B 1.00,C 0.50", (), 3, [("0", "1.00"), ("1", "0.50"), ("2", "0.10")]),
        ("A 2.00,B 1.00,C 0.50", (0.4, 1, 1), 2, [("1", "0.80"), ("0", "1.25")]),
        ("A 2.00,A 1.90,B 0.50", (), 1, [("0", "0.50")]),
        ("A 2.00,B 0.09", (), 2, [("0", "0.10")]),
    ],
)
def test_the_worked_examples_of_second_price(api, bids, qualities, count, paid):
    api.ok("PUT", "/v1/placements/results", {"auction": "second", "minCpc": "0.10"})
    for n, (comp, bid) in enumerate(map(str.split, bids.split(","))):
        api.ad(str(n), adMoney=bid, comp=comp)
    slot = {"candidates": [{"adId": str(n), "quality": q} for n, q in enumerate(qualities)]}

    assert prices(api.slot(placement="results", count=count, **slot if qualities else {})) == paid


@pytest.mark.parametrize(("auction", "price"), [("first", "1.00"), ("second", "0.80")])
def test_a_click_bid_that_is_worth_more_beats_a_bid_by_the_thousand(api, auction, price):
    api.ok("PUT", "/v1/placements/top", {"auction": auction})
    api.campaign("thousand", pricing="cpm", price="4.00")
    api.campaign("click", comp="Rad", price="1.00", placements=["top"])

    [slot] = api.page({"placement": "top"}, explain=True)

    assert prices(slot["ads"]) == [("click", price)]
    assert slot["ads"][0]["clickRate"] == 0.005
    assert [(one["adId"], one["rule"]) for one in slot["dropped"]] == [("thousand", "outbid")]
    api.open(slot["ads"][0]["clickUrl"])
    assert api.get("/v1/campaigns/click")["delivered"]["spend"] == price


runs = count()
_BID = st.tuples(st.sampled_from("ABC"), st.integers(1, 300), st.sampled_from([0.1, 0.35, 1]))


@settings(max_examples=25)
@given(st.lists(_BID, min_size=1, max_size=5), st.randoms(use_true_random=False))
def test_prices_lie_between_floor_and_bid_and_order_is_by_bids_alone(api, bids, random):
    api.ok("PUT", "/v1/placements/results", {"auction": "second", "minCpc": "0.20"})
    run = next(runs)
    candidates = [{"adId": f"{run}-{n}", "quality": bid[2]} for n, bid in enumerate(bids)]
    for candidate, (comp, cents, _) in zip(candidates, bids, strict=True):
        api.ad(candidate["adId"], adMoney=str(Decimal(cents) / 100), comp=comp)

    def auction():
        shuffled = random.sample(candidates, len(candidates))
        return api.slot(placement="results", count=9, candidates=shuffled)

    ads = auction()

    assert all(Decimal("0.20") <= Decimal(ad["price"]) <= Decimal(ad["adMoney"]) for ad in ads)
    assert prices(auction()) == prices(ads)
    if ads:
        place = random.randrange(len(ads))
        raised = str(Decimal(ads[place]["adMoney"]) + 1)
        api.ok("PATCH", f"/v1/ads/{ads[place]['adId']}", {"adMoney": raised})
        assert ids(auction()).index(ads[place]["adId"]) <= place


def test_only_the_candidates_compete_and_a_merchant_has_at_most_its_places(api):
    api.ok("PUT", "/v1/placements/results", {"maxPerMerchant": 1})
    api.campaign("sponsor", priority="sponsorship", price="1")
    for ad_id, bid, comp in (("a", "3", "A"), ("b", "2", "A"), ("c", "1", "C"), ("d", "9", "D")):
        api.ad(ad_id, adMoney=bid, comp=comp)

    slot = {"placement": "results", "count": 4, "candidates": ["c", "b", "a", "gone"]}
    answer = api.ok("POST", "/v1/decisions", {"ip": IP, "slots": [slot]})

    assert ids(answer["slots"][0]["ads"]) == ["a", "c"]
    assert '"gone"' in answer["warnings"][0]
    assert api.slot(candidates=[]) == []


def test_a_placement_gives_its_sizes_and_strategy(api):
    api.ok("PUT", "/v1/placements/side", {"sizes": ["300x250", "160x600"], "strategy": "text"})
    api.ad("tall", adMoney="1", width=160, height=600, title="oak")
    api.ad("wide", adMoney="2", width=728, height=90, title="oak")

    [ad] = api.slot({"q": "oak"}, placement="side", count=2)

    assert (ad["adId"], ad["reason"]) == ("tall", "text")


@pytest.mark.parametrize("consent", [True, False])
def test_an_event_with_an_offer_id_counts_as_its_link_does(api, consent):
    api.campaign("autumn", price="0.40")
    [ad] = api.slot({"consent": consent}, placement="top")
    api.ok("PATCH", "/v1/campaigns/autumn", {"price": "9", "comp": "Rad", "status": "paused"})

    shown = {"type": "impression", "offerId": ad["offerId"]}
    assert api.events(shown, shown)["duplicate"] == 1
    assert api.click(offerId=ad["offerId"])["billed"]
    api.open(ad["impressionUrl"]), api.open(ad["clickUrl"])

    [row] = api.get("/v1/reports/delivery", by="comp,campaignId,placement")["rows"]
    assert (row["comp"], row["campaignId"], row["placement"]) == ("Velo", "autumn", "top")
    assert (row["impressions"], row["spend"], row["unbilled"]) == (1, "0.40", {"repeat": 1})
    assert api.call("GET", f"/v1/users/{IP}").status == (200 if consent else 404)
    assert api.call("POST", "/v1/clicks", {"offerId": "x.y"}).json["field"] == "offerId"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"slots": [{}]}, "ip"),
        ({"ip": IP}, "slots"),
        ({"ip": IP, "slots": [{}] * 31}, "slots"),
        ({"ip": IP, "slots": [{"count": 0}]}, "count"),
        ({"ip": IP, "slots": [{"place": "top"}]}, "place"),
        ({"ip": IP, "slots": [{"candidates": ["a"] * 1001}]}, "candidates"),
        ({"ip": IP, "slots": [{"candidates": [{"adId": "a", "quality": 2}]}]}, "candidates"),
        ({"ip": IP, "slots": [{}], "strategy": "magic"}, "strategy"),
    ],
)
def test_a_bad_request_names_its_field(api, body, field):
    reply = api.call("POST", "/v1/decisions", body)

    assert (reply.status, reply.json["field"]) == (422, field)


def test_without_the_store_only_campaigns_with_no_limit_run(site):
    api = site.worker(store=(store := Faulty(site.store)))
    api.campaign("limited", pricing="cpm", price="9", budget="100")
    api.campaign("open", pricing="cpm", price="1")

    store.fail_call(1)
    answer = api.ok("POST", "/v1/decisions", {"ip": IP, "slots": [{"count": 2}]})

    assert (answer["degraded"], ids(answer["slots"][0]["ads"])) == (True, ["open"])


def test_a_campaigns_cap_counts_all_its_ads_for_its_hours(site):
    api = site.worker(now=(now := Now()))
    api.campaign("capped", ads=["a", "b", "c"], price="1", cap={"impressions": 2, "hours": 3})
    assert len(api.push(ip=IP).ids) == 2

    for _ in range(2):
        api.open(api.slot()[0]["impressionUrl"])
        now.advance(3600)

    assert api.slot() == api.push(ip=IP).ids == []
    assert api.slot({"ip": "2.2.2.2"})
    assert api.slot({"consent": False}) == []
    now.advance(3600)
    assert len(api.slot(count=3)) == 1


@pytest.mark.parametrize(
    ("moment", "runs"),
    [
        ("2024-06-03T08:59:59", False),
        ("2024-06-03T09:00:00", True),
        ("2024-06-07T16:59:59", True),
        ("2024-06-07T17:00:00", False),
        ("2024-06-09T23:00:00", True),
        ("2024-06-10T01:59:00", True),
        ("2024-06-09T01:00:00", False),
    ],
)
def test_hours_are_local_and_may_pass_midnight(site, moment, runs):
    api = site.worker(now=Now(f"{moment}+08:00"), ADTARGET_TIMEZONE="Asia/Shanghai")
    api.campaign("office", price="1", hours=["Mon-Fri 09:00-17:00", "Sun 22:00-02:00"])

    assert bool(api.slot()) == bool(api.push(ip=IP).ids) == runs


def test_a_paused_merchant_has_no_ads_with_or_without_a_campaign(api):
    api.campaign("autumn", price="1")
    api.ad("plain", comp="Velo")

    api.ok("PUT", "/v1/merchants/Velo", {"status": "paused"})

    assert {one["rule"] for one in api.push(ip=IP, explain="true")["dropped"]} == {"merchant"}
    assert api.slot() == []
    assert api.click(ip=IP, adId="plain")["reason"] == "stopped"


def test_the_tag_shows_a_sponsor_first_and_a_house_ad_last(api):
    api.campaign("sponsor", priority="sponsorship", placements=["top"], price="1")
    api.campaign("house", priority="house")
    api.ad("plain", url="https://shop.example/")

    page = api.open("/serve?placement=top").text

    assert page.index(">sponsor<") < page.index(">plain<") < page.index(">house<")
