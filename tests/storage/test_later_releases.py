"""Cells as a later release might write them, met by this one."""

import json
from hashlib import sha256

import pytest
from itsdangerous import Signer, base64_encode

IP = "11.11.11.1"


def edit(site, table, key, column, change):
    cell = json.loads(site.cli.rows(table)[key][column])
    change(cell)
    site.type_in(table, key, **{column.replace(":", "__"): json.dumps(cell)})


def cell(site, table, key, column):
    return json.loads(site.cli.rows(table)[key][column])


def test_a_history_keeps_its_clicks_and_what_was_added_to_it(site, api):
    for ad in "abc":
        api.click(ip=IP, adId=ad)

    def add_fields(history):
        history["wishes"] = ["cars"]
        history["actions"]["click"][0].append("more")

    edit(site, "USER", IP, "actionProperty:recent", add_fields)
    api.click(ip=IP, adId="d")

    history = cell(site, "USER", IP, "actionProperty:recent")
    assert history["wishes"] == ["cars"]
    assert [(click[1], click[4:]) for click in history["actions"]["click"]] == [
        *(("d", []), ("c", ["more"]), ("b", []), ("a", []))
    ]


def test_a_history_of_a_later_version_is_never_overwritten(site, api):
    api.ad("sofa")
    api.click(ip=IP, adId="sofa")
    edit(site, "USER", IP, "actionProperty:recent", lambda history: history.update(version=2))
    before = site.cli.rows("USER")

    reply = api.call("POST", "/v1/clicks", {"ip": IP, "adId": "desk"})

    assert (reply.status, site.cli.rows("USER")) == (503, before)
    assert "upgrade adtarget" in reply.json["error"]
    assert api.push(ip=IP)["degraded"]


def test_an_account_and_an_event_keep_new_fields_through_billing_erasure_and_export(
    site, api, tmp_path
):
    api.ad("sofa")
    api.click(ip=IP, adId="sofa")
    [key] = site.cli.rows("EVENT")
    edit(site, "ACCOUNT", "ad:sofa", "a:spend", lambda account: account.update(credit="5"))
    edit(site, "EVENT", key, "e:live", lambda event: event.update(position=2))

    assert api.click(ip="11.11.11.2", adId="sofa")["billed"]
    site.cli("erase", IP)
    site.cli("export", tmp_path / "export")

    account, event = cell(site, "ACCOUNT", "ad:sofa", "a:spend"), cell(site, "EVENT", key, "e:live")
    assert (account["total"], account["credit"]) == ("2.00", "5")
    assert (event.get("ip"), event["position"]) == (None, 2)
    assert '"position": 2' in (tmp_path / "export/events.jsonl").read_text()


@pytest.mark.parametrize("named", [True, False])
def test_a_link_with_one_more_field_is_billed(site, named):
    api = site.worker(ADTARGET_SECRET="secret")
    api.ad("sofa", url="https://shop.example/")
    offer = {"id": "1", "time": api.app.clock.now(), "adId": "sofa", "ip": IP}
    listed = [*offer.values(), None, True, *[None] * 5, False, "more"]
    payload = base64_encode(json.dumps(offer | {"more": 1} if named else listed))
    token = Signer("secret", salt="link", digest_method=sha256).sign(payload).decode()

    assert api.open(f"/c/{token}").status == 302
    assert api.delivered(by="adId")["sofa"]["spend"] == "1.00"
