from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.stores import Faulty

IP = "11.11.11.1"
MONDAY = {"ip": IP, "adId": "sedan", "link": "/monday", "time": "20130624090000"}
TUESDAY = {"ip": IP, "adId": "sofa", "link": "/tuesday", "time": "20130625090000"}


def shown(cli):
    cells = cli.cells("USER", IP)
    return {"ip": IP, **{name: cells[name] for name in ("adId", "link", "time")}}


@pytest.mark.parametrize("ad_id", ["sedan", "another"])
def test_a_click_sent_twice_is_stored_once(api, ad_id):
    api.ad(ad_id)

    assert [api.call("POST", "/v1/clicks", MONDAY).status for _ in range(2)] == [201, 200]


def test_an_event_id_is_stored_once_whatever_the_time_of_its_retry(api, cli):
    api.click(**MONDAY, eventId="e1")

    receipt = api.click(**TUESDAY, eventId="e1")

    assert (receipt["stored"], receipt["time"]) == (False, "2013-06-24T09:00:00Z")
    assert shown(cli) == MONDAY


def test_with_neither_id_nor_time_each_click_is_new_even_in_one_millisecond(site):
    api = site.worker(now=lambda: 1_700_000_000_000)

    assert all(api.click(ip=IP, adId="sofa")["stored"] for _ in range(3))


def test_a_late_click_does_not_replace_a_newer_one(api, cli):
    api.click(**TUESDAY, ipArea="Beijing")
    api.click(**MONDAY, ipArea="Shanghai", ipCountry="China")

    assert shown(cli) == TUESDAY
    assert api.get(f"/v1/users/{IP}")["userProperty"] == {"ipArea": "Beijing", "ipCountry": "China"}


def test_an_older_link_does_not_show_beside_a_newer_click(api, cli):
    api.click(**MONDAY)
    api.click(**TUESDAY | {"link": None})

    assert shown(cli) == TUESDAY | {"link": ""}


@pytest.mark.parametrize("call", range(1, 8))
@pytest.mark.both_stores
def test_a_write_that_times_out_and_lands_after_a_newer_click_loses(site, cli, call):
    store = Faulty(site.store)
    api = site.worker(store=store)

    store.fail_call(call)
    assert api.call("POST", "/v1/clicks", MONDAY | {"bill": False}).status == 503
    api.click(**TUESDAY)
    store.land()

    assert shown(cli) == TUESDAY


@pytest.mark.parametrize("landed", [True, False])
@pytest.mark.parametrize("call", range(1, 8))
def test_a_retry_finishes_a_half_done_click(site, cli, call, landed):
    store = Faulty(site.store)
    api = site.worker(store=store)

    store.fail_call(call)
    assert api.call("POST", "/v1/clicks", MONDAY | {"bill": False}).status == 503
    if landed:
        store.land()
    api.click(**MONDAY, bill=False)

    assert shown(cli) == MONDAY
    assert len(cli.rows("EVENT")) == 1


@pytest.mark.both_stores
def test_clicks_at_once_through_several_workers_leave_the_latest_and_lose_none(site, cli):
    api = site.serve(workers=3)
    clicks = [
        {"ip": IP, "adId": f"ad{n}", "link": f"/{n}", "time": f"201306240900{n:02}"}
        for n in range(25)
    ]

    with ThreadPoolExecutor(12) as threads:
        receipts = list(threads.map(lambda click: api.click(**click), clicks * 3))

    assert sum(receipt["stored"] for receipt in receipts) == 25
    assert shown(cli) == clicks[-1]
    assert len(api.get(f"/v1/users/{IP}")["recent"]) == 25


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"adId": "sofa"}, "ip"),
        ({"ip": IP}, "adId"),
        ({"ip": IP, "adId": " "}, "adId"),
        ({"ip": IP, "adId": 1.5}, "adId"),
        ({"ip": IP, "adId": "家" * 86}, "adId"),
        ({"ip": IP, "adId": "a", "link": "x" * 8193}, "link"),
        ({"ip": IP, "adId": "a", "time": "29990101000000"}, "time"),
        ({"ip": IP, "adId": "a", "time": "20130231000000"}, "time"),
        ({"ip": IP, "adId": "a", "type": "view"}, "type"),
        ({"ip": IP, "adId": "a", "userid": "7"}, "userid"),
        ([], "body"),
    ],
)
def test_a_bad_click_is_refused_by_field_and_not_stored(embedded, body, field):
    reply = embedded.api.call("POST", "/v1/clicks", body)

    assert (reply.status, reply.json["field"]) == (422, field)
    assert embedded.cli.rows("EVENT") == {}
