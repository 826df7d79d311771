from tests.support.clock import Now
from tests.support.console import Console


def test_the_ads_page_says_what_stops_an_ad_in_a_campaign(site):
    api = site.worker(now=Now("2024-06-01T12:00:00Z"))
    api.campaign("paused", status="paused")
    api.campaign("ended", end="2024-05-31")
    api.campaign("spent", price="1", budget="1")
    api.campaign("month", price="1", monthlyBudget="0")
    api.campaign("weekdays", hours=["Mon-Fri"])
    api.campaign("phones", price="1", devices=["phone"], dailyBudget="9")
    api.campaign("stopped", comp="Rad")
    api.ok("PUT", "/v1/merchants/Rad", {"status": "paused"})
    api.ad("own", comp="Velo", campaignId="phones", budget="0")
    api.click(ip="11.11.11.1", adId="spent")

    rows = Console(api).get("/ads").download()

    assert {row["Ad id"]: row["State"] for row in rows} == {
        "paused": "Campaign paused",
        "ended": "Campaign ended",
        "spent": "Campaign spent",
        "month": "Campaign spent this month",
        "weekdays": "Campaign outside its hours",
        "phones": "Running",
        "stopped": "Merchant paused",
        "own": "Spent",
    }
