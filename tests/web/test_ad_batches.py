"""POST /v1/ads merges many ads, as a file does."""

from adtarget.storage.stores.base import StoreUnavailable
from adtarget.storage.tables.feed import ChangeFeed

WHOLE = {"adHy": "Home", "adMoney": "1", "comp": "Velo"}


def post(api, *ads):
    return api.ok("POST", "/v1/ads", {"ads": ads})


def test_each_ad_is_stored_a_duplicate_or_rejected(api):
    api.ad("sofa", comp="Velo", title="Sofa", text="Soft", custom={"brand": "Oak"})

    answer = post(
        api,
        {"adId": "sofa", "text": None, "custom": {"price": "9"}},
        {"adId": "desk", "adMoney": "1"},
        {"adId": "lamp", **WHOLE, "comp": "velo"},
        {"adId": "sofa", "custom": {"size": "L"}},
        {"adId": "sofa", "title": "Sofa"},
        {"adId": "sofa", "price": "9"},
        {"adId": "sofa", "campaignId": "none"},
        {"title": "No id"},
        7,
    )

    assert (answer["stored"], answer["duplicate"]) == (3, 1)
    assert {one["index"]: one["error"] for one in answer["rejected"]} == {
        1: "adHy is required",
        5: "price is not a known field; those of your own go in custom",
        6: 'campaignId "none" is not a campaign; create it first',
        7: "adId is required",
        8: "the ad must be a JSON object",
    }
    lamp, sofa = api.push(ip="11.11.11.1")["ads"]
    assert (lamp["comp"], sofa["title"], sofa.get("text")) == ("Velo", "Sofa", None)
    assert sofa["custom"] == {"brand": "Oak", "price": "9", "size": "L"}


def test_a_thousand_reach_other_workers_and_one_more_is_refused(site, api):
    other, ads = site.worker(), [{"adId": f"ad{n}", **WHOLE} for n in range(1001)]

    assert api.call("POST", "/v1/ads", {"ads": ads}).status == 413
    assert post(api, *ads[1:])["stored"] == 1000

    other.app.follower.catch_up()
    assert other.get("/v1/ads")["total"] == 1000


def test_a_retry_announces_what_a_failed_batch_stored(api, monkeypatch):
    def fail(*_):
        raise StoreUnavailable("timed out")

    with monkeypatch.context() as patched:
        patched.setattr(ChangeFeed, "publish", fail)
        assert api.call("POST", "/v1/ads", {"ads": [{"adId": "sofa", **WHOLE}]}).status == 503

    assert post(api, {"adId": "sofa", **WHOLE})["duplicate"] == 1
    assert api.push(ip="11.11.11.1").ids == ["sofa"]
