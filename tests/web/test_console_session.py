import html
import re

from tests.support.clients import KEY


def browser(api, key=KEY):
    client = api.target.test_client()
    if key:
        assert client.post("/console/sign-in", data={"key": key}).status_code == 303
    return client


def sign_out(client):
    token = re.search(r'name="token" value="([^"]+)"', client.get("/console/merchant").text)[1]
    return client.post("/console/sign-out", data={"token": token})


def test_a_cookie_that_was_signed_out_is_refused_by_every_worker(site):
    first, second = site.worker(), site.worker()
    mine, colleague = browser(first), browser(first)
    cookie = mine.get_cookie("adtarget", path="/console").value

    def status_at(api):
        copy = browser(api, None)
        copy.set_cookie("adtarget", cookie, path="/console")
        return copy.get("/console/ads").status_code

    assert status_at(second) == 200
    sign_out(mine)
    second.app.follower.catch_up()

    assert [status_at(api) for api in (first, second, site.worker())] == [303] * 3
    assert colleague.get("/console/ads").status_code == 200


def test_a_link_followed_while_signed_out_ends_on_its_page(api):
    client = browser(api, None)
    form = client.get("/console/visitor/?key=user:a%26b+%C3%A9", follow_redirects=True)
    action = html.unescape(re.search(r'action="([^"]+)"', form.text)[1])
    refused = client.post(action, data={"key": "wrong"})
    action = html.unescape(re.search(r'action="([^"]+)"', refused.text)[1])

    assert (
        client.post(action, data={"key": KEY}).location == "/console/visitor?key=user:a%26b+%C3%A9"
    )
    assert client.get("/console/").location == "/console"


def test_signing_in_never_leads_out_of_the_console(api):
    for wanted in (
        "https://elsewhere.example/console/ads",
        "//elsewhere.example",
        "/\\elsewhere.example",
        "/console/../tag.js",
        "/console//elsewhere.example",
        "/tag.js",
        "javascript:alert(1)",
    ):
        reply = browser(api, None).post(
            "/console/sign-in", query_string={"next": wanted}, data={"key": KEY}
        )
        assert reply.location == "/console", wanted


def test_a_mistyped_address_gets_a_page_and_a_read_only_key_can_sign_out(api):
    api.ad("sofa", comp="Velo")
    client = browser(api, api.with_key(comp="Velo", readOnly=True).key)

    missing = client.get("/console/nothing/here")

    assert (missing.status_code, missing.mimetype) == (404, "text/html")
    assert "There is no such page." in missing.text
    assert sign_out(client).location == "/console/sign-in"


def test_revoking_a_key_ends_its_session(api):
    merchant = api.with_key(comp="Velo")
    client = browser(api, merchant.key)
    assert client.get("/console/merchant").status_code == 200

    api.ok("DELETE", f"/v1/keys/{merchant.key_id}")

    assert client.get("/console/merchant").location.startswith("/console/sign-in")
