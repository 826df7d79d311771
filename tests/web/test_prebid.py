"""POST /prebid, which any page may call. tests/integrations runs Prebid.js itself."""

import pytest

from tests.support.clients import BROWSER, Api

SITE = "https://www.example.com"
SLOT = {"id": "1", "secure": 1, "banner": {"format": [{"w": 300, "h": 250}]}}


@pytest.fixture
def api(site):
    api = site.worker(ADTARGET_TAG_SITES=SITE, ADTARGET_PUBLIC_URL="https://ads.example")
    api.ad("sofa", title="Sofa", url="https://shop.example/")
    api.ad("sedan", "Cars", "2.00", title="Sedan", url="https://shop.example/")
    return api


def ask(api, origin=SITE, **request):
    headers = {"Origin": origin, "User-Agent": BROWSER, "Content-Type": "text/plain"}
    return Api(api.target, None).call(
        "POST", "/prebid", {"id": "r", "imp": [SLOT]} | request, headers
    )


def bid_in(reply):
    return reply.json["seatbid"][0]["bid"][0]


def test_only_the_publishers_sites_get_bids_that_tell_of_the_visitor(api):
    before = bid_in(ask(api, "https://other.example"))
    api.click(ip="127.0.0.1", adId="sofa")

    own, other = ask(api), ask(api, "https://other.example")

    assert (bid_in(own)["crid"], bid_in(other)["crid"]) == ("sofa", "sedan")
    assert bid_in(other)["price"] == before["price"]
    assert bid_in(ask(api, "null"))["crid"] == "sedan"
    assert "not in ADTARGET_TAG_SITES" in other.headers["Adtarget-Warning"]
    assert own.headers["Access-Control-Allow-Origin"] == SITE
    assert own.headers["Access-Control-Allow-Credentials"] == "true"


def test_a_page_cannot_name_another_visitor(site, api):
    api.click(ip="1.1.1.1", userId="ann", adId="sofa")
    named = {"device": {"ip": "1.1.1.1"}, "user": {"id": "ann", "buyeruid": "ann"}}
    trusting = site.worker(ADTARGET_OPENRTB_FROM_SITE="true", ADTARGET_TAG_SITES="http://a.example")

    assert bid_in(ask(trusting, "http://a.example", **named))["crid"] == "sedan"


def test_a_slot_gets_the_format_that_the_adapter_will_take_it_for(api):
    native = {"request": {"assets": [{"id": 1, "title": {"len": 9}}]}}

    assert bid_in(ask(api, imp=[SLOT | {"native": native}]))["mtype"] == 4


def test_the_page_can_read_a_refusal_and_the_keyed_route_stays_closed_to_pages(api):
    refused = ask(api, imp=[SLOT] * 31)
    keyed = api.call("POST", "/v1/openrtb", {"id": "r", "imp": [SLOT]}, {"Origin": SITE})

    assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (400, SITE)
    assert (keyed.status, keyed.headers.get("Access-Control-Allow-Origin")) == (200, None)


def test_a_stranger_cannot_fill_the_ledger_with_wins(site, api, cli):
    api = site.worker(now=lambda: 1_900_000_000_000, ADTARGET_VISITOR_PACE="2")
    for _ in range(6):
        api.open(bid_in(ask(api, "http://a.example"))["ext"]["eventtrackers"][0]["url"])

    assert api.delivered()["sedan"]["wins"] == 2
    assert "127.0.0.1" not in str(cli.rows("EVENT"))
