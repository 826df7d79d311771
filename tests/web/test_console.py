import re
import time

import pytest
import requests
import time_machine
from playwright.sync_api import expect

from adtarget.web.app import create_app
from tests.support.clients import KEY


def sign_in(page, url, key=KEY):
    page.goto(url + "/console")
    page.get_by_label("API key").press_sequentially(key)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def tab_to(page, locator):
    for _ in range(120):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("the keyboard never gets there")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name, exact=True).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_demos_link_opens_the_console_filled_in(demo, page):
    page.goto(f"{demo.url}/demo/console?key={KEY}")

    for heading in ("Clicks by day", "Trending", "Heaviest sources"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    press(page, "link", "Strategies")
    expect(page.get_by_role("cell", name="best", exact=True)).to_have_count(2)


def test_a_form_from_another_site_is_refused(embedded):
    embedded.api.ad("sofa")
    url, session = embedded.serve(workers=1).target + "/console", requests.Session()
    assert session.post(url + "/sign-in", {"key": "wrong"}).status_code == 401
    assert (
        session.post(
            url + "/sign-in", {"key": KEY}, headers={"Sec-Fetch-Site": "cross-site"}
        ).status_code
        == 403
    )
    session.post(url + "/sign-in", {"key": KEY})

    forged = session.post(url + "/ads/status", {"id": "sofa", "status": "paused", "token": "guess"})

    assert forged.status_code == 403
    assert "status" not in embedded.api.get("/v1/ads/sofa")


def signed_in_client(site, **env):
    client = create_app(site.app(**env)).test_client()
    assert client.post("/console/sign-in", data={"key": KEY}).status_code == 303
    return client


def csrf_token(client):
    return re.search(r'name="token" value="([^"]+)"', client.get("/console/ads").text)[1]


def test_a_session_ends_twelve_hours_after_signing_in(embedded):
    client, started = signed_in_client(embedded), time.time()

    with time_machine.travel(started + 11.9 * 3600):
        assert client.get("/console/ads").status_code == 200
        # A warning travels in the cookie, which is then signed again.
        form = {"token": csrf_token(client), "key": "1.1.1.1"}
        page = client.post("/console/visitor/erase?x=1", data=form, follow_redirects=True)
        assert "is not known" in page.text
    with time_machine.travel(started + 12.1 * 3600):
        assert client.get("/console/ads").location == "/console/sign-in?next=/console/ads"


def test_signing_out_needs_the_token_of_this_session(embedded):
    client = signed_in_client(embedded)
    earlier = csrf_token(client)
    client.post("/console/sign-in", data={"key": KEY})

    assert client.post("/console/sign-out", data={"token": earlier}).status_code == 403
    assert client.post("/console/sign-out", data={"token": csrf_token(client)}).status_code == 303
    assert client.get("/console/ads").location == "/console/sign-in?next=/console/ads"


def test_the_cookie_is_for_the_console_alone(embedded):
    client = signed_in_client(embedded, ADTARGET_PUBLIC_URL="https://ads.example.com")

    cookie = client.get_cookie("adtarget", path="/console")

    assert (cookie.secure, cookie.http_only, cookie.same_site) == (True, True, "Lax")
    assert not {"Set-Cookie", "Vary"} & set(client.get("/tag.js").headers.keys())
