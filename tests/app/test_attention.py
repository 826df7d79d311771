import pytest

from adtarget.app.access import ApiKey
from adtarget.app.attention import concerns
from tests.support.clock import Now

ADMIN = ApiKey("a", "admin")
JUNE = {"start": "2024-06-01", "end": "2024-06-30"}


def found(api, key=ADMIN):
    return [(one.kind, one.subject, one.limit) for one in concerns(api.app, key)]


def click(api, ad_id, times):
    for n in range(times):
        assert api.click(ip=f"11.11.{n}.1", adId=ad_id)["billed"]


def test_a_campaign_needs_attention_when_behind_its_line_or_nearly_out_of_budget(site):
    api = site.worker(now=(now := Now("2024-06-16T00:00:00Z")))
    api.campaign("behind", price="1", budget="10", **JUNE)
    api.campaign("on-line", price="5", budget="10", **JUNE)
    api.campaign("owed", pricing="cpm", price="1", priority="guaranteed", goal=900, **JUNE)
    api.campaign("paused", price="1", budget="10", status="paused", **JUNE)
    api.campaign("just-begun", price="1", budget="10", start="2024-06-15T20:00", end="2024-06-30")
    api.campaign("nearly", price="9", budget="10")
    api.campaign("early", price="9", dailyBudget="10")
    api.campaign("ceiling", price="1", monthlyBudget="100")
    api.campaign("empty", price="1", ads=[])
    for name in ("behind", "on-line", "nearly", "early"):
        click(api, name, 1)

    assert found(api) == [
        ("behind", "owed", "goal"),
        ("behind", "behind", "budget"),
        ("noAds", "empty", None),
        ("budget", "early", "dailyBudget"),
        ("budget", "nearly", "budget"),
    ]
    now.set("2024-06-16T23:00:00Z")
    assert ("budget", "early", "dailyBudget") not in found(api)
    now.set("2024-07-01T00:00:00Z")
    assert found(api) == [("noAds", "empty", None)]


def test_a_merchant_is_told_of_their_own_credit_and_creatives_and_not_of_builds(site):
    api = site.worker(now=Now("2024-06-02T12:00:00Z"))
    for comp, paid in (("Low", "10"), ("Rich", "1000")):
        api.ok("PUT", f"/v1/merchants/{comp}", {"prepaid": True})
        api.ad(comp, comp=comp, adMoney="4")
        api.ok("POST", f"/v1/merchants/{comp}/credit", {"amount": paid})
        click(api, comp, 1)
    api.with_key(comp="Rich").ok("PATCH", "/v1/ads/Rich", {"title": "New"})
    with pytest.raises(OSError), api.app.builds.recording():
        raise OSError

    assert found(api) == [("build", None, None), ("credit", "Low", None), ("waiting", None, None)]
    [low] = concerns(api.app, ApiKey("m", "merchant", "Low"))
    assert (low.kind, low.left, low.number) == ("credit", 6, 3)
    assert found(api, ApiKey("m", "merchant", "Rich")) == [("waiting", None, None)]
