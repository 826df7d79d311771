import html
import re

import pytest
from playwright.sync_api import expect


def test_on_the_sample_page_a_click_on_the_sofa_brings_furniture(demo, page):
    page.goto(demo.url + "/demo")
    ads = page.frame_locator("iframe").get_by_role("link")
    expect(ads.filter(has_text="Furniture")).to_have_count(1)

    with page.context.expect_page() as opened:
        ads.filter(has_text="sofa").click()
    expect(opened.value.get_by_role("heading")).to_have_text("Three-seat linen sofa")
    page.reload()

    expect(ads.filter(has_text="Furniture")).to_have_count(5)


def test_markup_is_shown_as_text_and_another_site_cannot_read_the_ads(embedded, page):
    rules = {"keyValues": "section=sport", "devices": "desktop"}
    embedded.api.campaign("sport", '"><b>', ads=[], **rules)
    embedded.api.ad("x", title="<script>alert(1)</script>", comp='"><b>', campaignId="sport")
    api = embedded.serve(workers=1)
    publisher = f"http://localhost:{api.server.port}/healthz"
    slot = '<div data-adtarget="top" data-key-values="section=sport|cars;lang=en"></div>'
    markup = f'<script src="{api.target}/tag.js"></script>{slot}'
    page.route(publisher, lambda route: route.fulfill(body=markup, content_type="text/html"))
    page.context.grant_permissions(["local-network-access"])
    page.goto(publisher)

    expect(page.frame_locator("iframe").get_by_role("link")).to_contain_text("<script>alert(1)")
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    read = f"fetch('{api.target}/serve').then(reply => reply.text(), () => 'refused')"
    assert page.evaluate(read) == "refused"


@pytest.mark.parametrize(
    ("trusted", "forwarded", "visitor"),
    [
        ("", "203.0.113.9", "127.0.0.1"),
        ("10.0.0.0/8", "203.0.113.9", "127.0.0.1"),
        ("127.0.0.1, 10.0.0.0/8", "6.6.6.6, 203.0.113.9:4711, 10.0.0.1", "203.0.113.9"),
        ("127.0.0.1", "[2001:db8::1]:80", "2001:db8::/64"),
        ("127.0.0.1", "6.6.6.6, unknown", "127.0.0.1"),
    ],
)
def test_the_visitor_is_the_rightmost_address_that_is_not_trusted(
    embedded, trusted, forwarded, visitor
):
    api = embedded.worker(ADTARGET_TRUSTED_PROXIES=trusted)
    api.ad("sofa")

    frame = api.open("/serve?ip=6.6.6.6&userId=ann", X_Forwarded_For=forwarded).text
    api.open(html.unescape(re.search('href="(.+?)"', frame)[1]))

    assert list(embedded.cli.rows("USER")) == [visitor]
