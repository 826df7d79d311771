import pytest

from tests.support.stores import Watched

IP = "11.11.11.1"


@pytest.fixture
def api(api):
    api.ad("sofa", "Furniture", "11.11")
    api.ad("bed", "FURNITURE", "9.5")
    api.ad("armchair", "Furniture", "9.50")
    api.ad("sedan", "Cars", "30")
    return api


@pytest.mark.both_stores
def test_a_click_brings_every_ad_of_its_industry_and_nothing_else(api, cli):
    row = {"ipArea": "Shanghai", "ipCountry": "China", "userId": "100001213"}
    row |= {"link": "/ifeng.com/", "adId": "sofa", "time": "20130623172900"}

    api.click(ip=IP, **row)

    push = api.push(ip=IP)
    assert push.ids == ["sofa", "armchair", "bed"]
    assert push["ads"][0] == {
        "adId": "sofa",
        "adHy": "Furniture",
        "adMoney": "11.11",
        "comp": "Taobao",
        "reason": "industry",
    }
    assert push["lastClick"] == {
        "adId": "sofa",
        "adHy": "Furniture",
        "time": "2013-06-23T17:29:00Z",
    }
    assert row.items() <= cli.cells("USER", IP).items()


def test_a_stranger_gets_the_most_profitable_ads_unless_fallback_is_off(api):
    push = api.push(ip=IP, limit=2)

    assert (push.ids, push.reasons, push["lastClick"]) == (["sedan", "sofa"], {"fallback"}, None)
    assert api.push(ip=IP, fallback="false").ids == []


def test_paging_and_excluding_never_pad_with_another_industry(api):
    api.click(ip=IP, adId="sofa")

    assert api.push(ip=IP, limit=1, offset=1).ids == ["armchair"]
    assert api.push(ip=IP, offset=3).ids == []
    assert api.push(ip=IP, limit=1, exclude=["sofa", "armchair"]).ids == ["bed"]
    assert api.push(ip=IP, exclude=["sofa", "armchair", "bed"]).reasons == {"fallback"}


def test_a_moved_ad_leaves_its_industry_and_takes_its_visitors_along(api):
    api.click(ip=IP, adId="sofa")
    api.click(ip="2.2.2.2", adId="bed")

    api.ok("PATCH", "/v1/ads/sofa", {"adHy": "Cars"})

    assert api.push(ip=IP).ids == ["sedan", "sofa"]
    assert api.push(ip="2.2.2.2").ids == ["armchair", "bed"]


def test_a_click_on_an_unknown_ad_counts_once_the_ad_arrives(api):
    api.click(ip=IP, adId="sofa", time="20130623172900")
    api.click(ip=IP, adId="coupe", time="20130624090000")
    assert api.push(ip=IP)["lastClick"]["adId"] == "sofa"

    api.ad("coupe", "Cars")

    assert api.push(ip=IP).industries == {"Cars"}


def test_history_follows_a_user_and_never_targets_another(api):
    api.click(ip=IP, userId="ann", adId="sedan", time="20130624090000")

    assert api.push(ip="2.2.2.2", userId="ann").industries == {"Cars"}
    assert api.push(ip=IP).industries == {"Cars"}
    assert api.push(ip=IP, userId="bob").reasons == {"fallback"}

    api.click(ip=IP, adId="sofa", time="20130623090000")
    assert api.push(ip=IP, userId="bob")["lastClick"]["adId"] == "sofa"
    assert api.push(ip=IP, userId="ann")["lastClick"]["adId"] == "sedan"

    api.click(ip=IP, adId="bed", time="20130625090000")
    assert api.push(ip=IP, userId="ann")["lastClick"]["adId"] == "bed"


def test_every_spelling_of_an_address_is_one_visitor(api):
    api.click(ip="::ffff:1.2.3.4", adId="sedan")
    api.click(ip="2001:DB8:1:2::7", adId="sedan")

    assert api.push(ip="1.2.3.4").reasons == {"industry"}
    assert api.push(ip="2001:db8:1:2:ffff::1").reasons == {"industry"}
    assert api.get("/v1/users/2001:db8:1:2::/64")["key"] == "2001:db8:1:2::/64"


def test_an_old_click_stops_targeting_after_the_interest_days(api, site):
    api.click(ip=IP, adId="sofa", time="20130623172900")

    assert site.worker(ADTARGET_INTEREST_DAYS="30").push(ip=IP).reasons == {"fallback"}


def test_a_push_makes_one_round_trip(api, site):
    api.click(ip=IP, userId="ann", adId="sofa")
    store = Watched(site.store)
    worker = site.worker(store=store)
    store.calls.clear()

    assert worker.push(ip=IP, userId="ann").reasons == {"industry"}
    assert store.calls == [("get", "USER")]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({}, "ip"),
        ({"ip": "1.2.3"}, "ip"),
        ({"ip": IP, "limit": 1001}, "limit"),
        ({"ip": IP, "offset": -1}, "offset"),
        ({"ip": IP, "strategy": "magic"}, "strategy"),
        ({"ip": IP, "fallback": "maybe"}, "fallback"),
        ({"ip": IP, "exclude": "x" * 257}, "exclude"),
    ],
)
def test_a_bad_parameter_is_named(embedded, query, field):
    reply = embedded.api.call("GET", "/v1/push", **query)

    assert (reply.status, reply.json["field"]) == (422, field)


def test_a_push_gives_the_whole_answer_and_defaults_change_nothing(api):
    api.ad("door", "Doors", "11.11", "Taobao", title="实木")
    api.click(ip="1.1.1.1", adId="door", time="20130623172900")
    defaults = {"strategy": "industry", "limit": 10, "offset": 0, "fallback": "true"}
    defaults |= {"track": "false", "explain": "false", "rotate": "false", "consent": "true"}

    reply = api.call("GET", "/v1/push", ip="1.1.1.1")

    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/json")
    door = {"adId": "door", "adHy": "Doors", "adMoney": "11.11", "comp": "Taobao"}
    assert reply.json == {
        "ads": [door | {"title": "实木", "reason": "industry"}],
        "lastClick": {"adId": "door", "adHy": "Doors", "time": "2013-06-23T17:29:00Z"},
    }
    assert api.push(ip="1.1.1.1", **defaults) == reply.json
