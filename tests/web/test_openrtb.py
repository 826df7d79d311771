import html
import json
import re

import pytest

from tests.support.needs import dataset

SLOT = {"id": "1", "banner": {"w": 300, "h": 250}}
IMAGE = "https://shop.example/a.png"


@pytest.fixture
def api(embedded):
    api = embedded.worker(ADTARGET_PUBLIC_URL="https://ads.example")
    box = {"width": 300, "height": 250, "url": "https://www.shop.example/"}
    api.ad("sofa", "Furniture", "1.00", image=IMAGE, title="Sofa", text="Soft " * 40, **box)
    box |= {"domain": "eu.cars.example", "categories": ["IAB2-3"]}
    api.ad("sedan", "Cars", "2.00", "Motors", image=IMAGE.replace("https", "http"), **box)
    api.ad("strip", "Toys", "0.50", width=728, height=90, title="Strip", url=box["url"])
    return api


def bids(api, request):
    reply = api.call("POST", "/v1/openrtb", {"id": "r", "imp": [SLOT]} | request)
    assert reply.status in (200, 204), reply.text
    return [bid for seat in reply.json["seatbid"] for bid in seat["bid"]] if reply.text else []


def slot(**changes):
    return {"imp": [SLOT | changes]}


@pytest.mark.parametrize(
    ("request_", "winners"),
    [
        ({}, ["sedan"]),
        ({"imp": [SLOT, SLOT | {"id": "2"}]}, ["sedan", "sofa"]),
        ({"bcat": ["IAB2"]}, ["sofa"]),
        ({"bcat": ["IAB2-30", "IAB"]}, ["sedan"]),
        ({"badv": ["Cars.example"]}, ["sofa"]),
        ({"badv": ["cars.example", "shop.example"]}, []),
        ({"wseat": ["Taobao"]}, ["sofa"]),
        ({"cur": ["EUR"]}, []),
        (slot(secure=1), ["sofa"]),
        (slot(bidfloor=10), ["sedan"]),
        (slot(bidfloor=10.01), []),
        (slot(bidfloor=1, bidfloorcur="EUR"), []),
        (slot(pmp={"private_auction": 1, "deals": [{"id": "d"}]}), []),
        (slot(pmp={"private_auction": 0}), ["sedan"]),
        (slot(banner={"format": [{"w": 1, "h": 1}, {"w": 728, "h": 90}]}), ["strip"]),
        (slot(banner={"w": 728, "h": 90, "btype": [1]}), []),
        (slot(secure=7, novel={}) | {"at": 999, "user": None, "device": {"ip": "?"}}, ["sedan"]),
    ],
)
def test_the_requests_demands_are_honoured(api, request_, winners):
    assert [bid["crid"] for bid in bids(api, request_)] == winners


@pytest.mark.parametrize(
    ("request_", "winner"),
    [
        ({"device": {"ip": "1.1.1.1"}}, "sofa"),
        ({"user": {"id": "ann"}}, "sofa"),
        ({"device": {"ip": "1.1.1.1", "dnt": 1}}, "sedan"),
        ({"device": {"ip": "1.1.1.1", "lmt": True}}, "sedan"),
        *(
            ({"user": {"id": "ann"}, "regs": regs}, "sedan")
            for regs in ({"coppa": 1}, {"ext": {"gdpr": 1}}, {"us_privacy": "1YYN"})
        ),
    ],
)
def test_the_visitor_is_targeted_unless_a_privacy_signal_forbids(api, request_, winner):
    api.click(ip="1.1.1.1", userId="ann", adId="sofa")

    assert bids(api, request_)[0]["crid"] == winner


@pytest.mark.parametrize(("test", "spend"), [(0, "2.00"), (1, "0")])
def test_a_bid_is_a_cpm_with_a_link_that_bills_unless_it_is_a_test(api, test, spend):
    [bid] = bids(api, {"test": test})

    api.open(html.unescape(re.search('href="https://ads.example(.+?)"', bid["adm"])[1]))

    assert (bid["price"], bid["w"], bid["adomain"]) == (10.0, 300, ["eu.cars.example"])
    assert api.delivered()["sedan"]["spend"] == spend


@pytest.mark.parametrize(
    "body",
    [
        *("{", "[]", '{"id": "1"}', '{"id": "1", "imp": []}', '{"imp": [{"id": "1"}]}'),
        '{"id": "1", "imp": [{"id": "1", "bidfloor": "high"}]}',
        '{"id": "1", "imp": [{"id": "1", "native": {"request": "{"}}]}',
    ],
)
def test_a_malformed_request_is_400(api, body):
    assert api.call("POST", "/v1/openrtb", data=body).status == 400


@pytest.mark.parametrize(
    ("name", "winners"),
    {
        "simple-banner": ["sedan"],
        "expandable-creative": ["sedan"],
        "mobile": ["strip"],
        "pmp-with-direct-deal": [],
        "video": [],
    }.items(),
)
def test_the_specifications_bid_requests(api, name, winners):
    request = json.loads((dataset("openrtb") / f"bid-request/{name}.json").read_text())

    assert [bid["crid"] for bid in bids(api, request)] == winners


@pytest.mark.parametrize("name", ["content-context", "social-context", "third-party"])
def test_the_specifications_native_requests(api, name):
    native = {"request": (dataset("openrtb") / f"native-request/{name}.json").read_text()}

    [bid] = bids(api, {"imp": [{"id": "1", "native": native}]})

    assets = {asset["id"]: asset for asset in json.loads(bid["adm"])["assets"]}
    assert (bid["crid"], bid["mtype"], set(assets)) == ("sofa", 4, {123, 124, 126, 127})
    assert len(assets[127]["data"]["value"]) == 140
