import pytest
from lxml import etree

from tests.support.console import Console

FILM = {"mediaFile": "https://cdn.example/film.webm?v=2", "mediaDuration": 15}
PLAYER = {"mimes": ["video/webm"]}


@pytest.fixture
def api(site):
    api = site.worker(ADTARGET_TAG_SITES="https://www.example.com")
    api.ad("sofa", adMoney="9", url="https://shop.example/", title="Sofa")
    api.campaign("launch", ads=[], pricing="cpm", price="12")
    about = {"title": "<Fast> & \x0bfar]]>", "url": "https://velo.example/?c={clickId}&a=1"}
    api.ad("film", "Bikes", None, "Velo", campaignId="launch", **FILM, **about)
    return api


def vast(api, query="", **headers):
    reply = api.open(f"/vast?placement=preroll&{query}", **headers)
    assert reply.status == 200, reply.text
    return etree.fromstring(reply.text.encode())


def ad_id(document):
    return next((ad.get("id") for ad in document), None)


def test_each_tracker_counts_once_and_only_the_impression_is_billed(api, cli):
    document = vast(api)
    trackers = [one.text for one in document.iter("{*}Impression", "{*}Tracking")]

    for url in trackers * 2:
        assert api.open(url).headers["Content-Type"] == "image/gif"
    api.open(vast(api).findtext(".//{*}Tracking"))

    row = api.delivered()["film"]
    assert (row["impressions"], row["spend"], row["completions"]) == (1, "0.012", 1)
    assert list(row["played"].values()) == [2, 1, 1, 1, 1]
    assert document.findtext(".//{*}AdTitle") == "<Fast> & far]]>"
    landing = f"https://velo.example/?c={document.findtext('.//{*}AdServingId')}&a=1"
    assert document.findtext(".//{*}ClickThrough") == landing
    assert Console(api).get("/report?by=ad").column("Videos completed", -1) == ["1"]
    assert api.open(trackers[1].replace("/start/", "/purchase/")).status == 404
    assert api.open(api.link(ip="1.1.1.1").replace("/c/", "/v/start/")).status == 404
    cli("check"), cli("build")


def test_a_video_runs_only_in_a_player_that_has_time_for_it(api):
    assert api.push(ip="1.1.1.1").ids == [ad["adId"] for ad in api.slot(count=5)] == ["sofa"]
    assert [ad_id(vast(api, f"maxDuration={n}&cb=7")) for n in (15, 14)] == ["film", None]


def test_another_sites_player_learns_nothing_of_the_visitor(api):
    api.ad("cheap", "Toys", "0.01", url="https://toys.example/", **FILM)
    api.ad("dear", "Cars", "5", url="https://cars.example/", **FILM)
    api.ok("DELETE", "/v1/ads/film")
    api.click(ip="127.0.0.1", adId="cheap")

    origins = [{}, {"Origin": "https://www.example.com"}, {"Origin": "https://other.example"}]

    assert [ad_id(vast(api, **one)) for one in origins] == ["cheap", "cheap", "dear"]


@pytest.mark.parametrize(
    ("slot", "winner", "version"),
    [
        ({"video": PLAYER}, "film", "4.2"),
        ({"video": PLAYER | {"protocols": [2, 3, 5, 6]}}, "film", "3.0"),
        ({"video": PLAYER | {"protocols": [7]}, "banner": {}}, "film", "4.0"),
        ({"video": PLAYER | {"maxduration": 10}, "banner": {}}, "sofa", None),
        *(
            ({"video": PLAYER | demand}, None, None)
            for demand in (
                {"mimes": ["video/mp4"]},
                {"minduration": 20},
                {"rqddurs": [6, 30]},
                {"protocols": [1]},
                {"linearity": 2},
            )
        ),
    ],
)
def test_a_video_slot_gets_a_bid_that_its_player_can_play(api, slot, winner, version):
    answer = api.ok("POST", "/v1/openrtb", {"id": "r", "imp": [{"id": "1"} | slot]})

    bid = answer["seatbid"][0]["bid"][0] if answer else {}

    assert bid.get("crid") == winner
    if version:
        assert (bid["mtype"], bid["dur"], bid["price"]) == (2, 15, 12)
        assert etree.fromstring(bid["adm"].encode()).get("version") == version
        assert ad_id(etree.fromstring(api.open(bid["nurl"]).text.encode())) == "film"


def test_a_duration_is_required_and_may_be_written_as_a_clock_shows_it(api):
    refused = api.call("PATCH", "/v1/ads/film", {"mediaDuration": None})
    api.ok("PATCH", "/v1/ads/film", {"mediaDuration": "00:01:05"})

    assert (refused.status, refused.json["field"]) == (422, "mediaDuration")
    assert vast(api).findtext(".//{*}Duration") == "00:01:05"
    assert "Play its video of 65 seconds" in Console(api).get("/ad?id=film").text
