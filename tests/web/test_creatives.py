"""Uploaded images and HTML creatives. test_tag.py shows what a browser does with them."""

import html
import re
from io import BytesIO
from urllib.parse import urlsplit

import pytest
from PIL import Image

from adtarget.domain import limits
from tests.support.clients import KEY
from tests.support.images import picture
from tests.support.site import Site

SHOP = "https://shop.example/"
BANNER = '<a href="{clickUrl}">Sale</a><script>go("now")</script>'


def upload(api, data):
    return api.call("POST", "/v1/images", data=data)


def fetched(api, address, **headers):
    return api.target.test_client().get(urlsplit(address).path, headers=headers)


def test_each_raster_format_is_served_as_it_was_uploaded_by_every_worker(site):
    other = site.worker()
    for kind in ("PNG", "JPEG", "GIF", "WEBP"):
        data = picture(30, 20, kind)

        made = upload(site.api, data).json
        served = fetched(other, made["image"])

        assert (made["width"], made["height"]) == (30, 20)
        assert (served.data, served.mimetype) == (data, f"image/{kind.lower()}")
        assert served.headers["X-Content-Type-Options"] == "nosniff"
        assert upload(other, {"file": (BytesIO(data), "wrong.svg")}).json == made
        assert (
            fetched(other, made["image"], If_None_Match=served.headers["ETag"]).status_code == 304
        )


def test_a_photograph_has_the_size_that_a_browser_shows(api):
    turned = Image.Exif()
    turned[0x0112] = 6

    made = upload(api, picture(30, 20, "JPEG", exif=turned)).json

    assert (made["width"], made["height"]) == (20, 30)


def test_what_is_no_usable_image_is_refused_with_its_cause(api):
    for cause, files in {
        "is not a PNG": [b"", b'<svg xmlns="http://www.w3.org/2000/svg"/>', picture(9, 9, "BMP")],
        "is damaged": [picture(40, 40, kind, noisy=True)[:-500] for kind in ("PNG", "JPEG")],
        "4,096 pixels": [picture(4097, 1)],
        "1,000,000 bytes": [picture(580, 580, noisy=True)],
    }.items():
        for data in files:
            reply = upload(api, data)
            assert reply.status == 422
            assert cause in reply.json["error"]


def test_the_largest_image_survives_export_and_restore(site, tmp_path):
    data = picture(576, 576, noisy=True).ljust(limits.IMAGE_BYTES, b"\0")
    address = upload(site.api, data).json["image"]
    site.cli("export", tmp_path / "export")
    restored = Site(tmp_path / "restored").empty()

    restored.cli("restore", tmp_path / "export")

    assert fetched(restored.api, address).data == data
    restored.close()


def test_a_deleted_image_leaves_every_worker_within_a_minute(site):
    now = [1_750_000_000_000]
    other = site.worker(now=lambda: now[0])
    address = upload(site.api, picture(9, 9)).json["image"]
    assert fetched(other, address).status_code == fetched(site.api, address).status_code == 200

    site.api.ok("DELETE", "/v1" + urlsplit(address).path)
    now[0] += 60_000

    assert fetched(other, address).status_code == fetched(site.api, address).status_code == 404
    assert not [key for key in site.cli.rows("META") if key.startswith("image")]


def test_a_merchant_uploads_so_many_images_a_day(site, monkeypatch):
    monkeypatch.setattr(limits, "MERCHANT_IMAGES_A_DAY", 2)
    now = [1_750_000_000_000]
    merchant = site.worker(now=lambda: now[0]).with_key(comp="Velo")

    statuses = [upload(merchant, picture(side, side)).status for side in (1, 2, 1, 3)]
    now[0] += 86_400_000

    assert statuses == [201, 201, 201, 403]
    assert upload(merchant, picture(3, 3)).status == 201


def test_html_waits_for_approval_and_reaches_an_ad_server_only_in_its_sandbox(api):
    api.ad("bike", comp="Velo", url=SHOP)
    api.with_key(comp="Velo").ok("PATCH", "/v1/ads/bike", {"html": BANNER})
    assert "html" not in api.slot()[0]

    [waiting] = api.get("/v1/approvals")["approvals"]
    api.ok("POST", "/v1/approvals/bike/approve", {"version": waiting["version"]})

    [ad] = api.slot()
    sandbox, inside = re.search(r'(?s)sandbox="(.*?)".*srcdoc="(.*?)"', ad["html"]).groups()
    assert "<script" not in ad["html"]
    assert "allow-same-origin" not in sandbox
    assert html.unescape(inside).endswith(BANNER.replace("{clickUrl}", ad["clickUrl"]))
    assert "html" not in api.push(ip="11.11.11.1")["ads"][0]


def test_html_with_no_click_macro_is_warned_of_and_too_much_is_refused(api):
    assert "clicks are not counted" in api.ad("bike", html="<p>Sale")["warnings"][0]
    assert "warnings" not in api.ad("bike", html=BANNER)
    too_long = api.call("PATCH", "/v1/ads/bike", {"html": "x" * (limits.HTML_BYTES + 1)})
    assert (too_long.status, too_long.json["field"]) == (422, "html")


@pytest.mark.parametrize(
    ("slot", "markup", "bids"),
    [
        ({"banner": {}, "secure": 1}, BANNER, True),
        ({"banner": {"btype": [4]}}, BANNER, False),
        ({"banner": {}, "secure": 1}, '<img src="http://cdn.example/a.png">', False),
    ],
)
def test_an_exchange_gets_html_where_its_slot_allows_it(site, slot, markup, bids):
    api = site.worker(ADTARGET_PUBLIC_URL="https://ads.example.com")
    api.ad("bike", url=SHOP, html=markup)

    reply = api.call("POST", "/v1/openrtb", {"id": "1", "imp": [{"id": "1"} | slot]})

    assert ("<iframe" in reply.text) == bids


def test_a_preview_shows_either_creative_to_its_owner_and_counts_nothing(site):
    site.api.ad("bike", comp="Velo", url=SHOP, title="Running")
    velo, rival = (site.api.with_key(comp=comp) for comp in ("Velo", "Rival"))
    velo.ok("PATCH", "/v1/ads/bike", {"title": "Proposed"})

    def preview(key, query=""):
        client = site.api.target.test_client()
        client.post("/console/sign-in", data={"key": key})
        return client.get(f"/console/preview?id=bike&size=320x50{query}")

    for key in (KEY, velo.key):
        running, proposed = preview(key), preview(key, "&proposed=1")
        assert ">Running<" in running.text
        assert ">Proposed<" in proposed.text
        assert "sandbox allow-scripts;" in running.headers["Content-Security-Policy"]
        assert not re.search("/[ci]/", running.text)
    assert preview(rival.key).status_code == 404
