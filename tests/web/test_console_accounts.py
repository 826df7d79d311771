"""Approvals, invoices, credit, keys and the history of changes."""

from tests.support.clients import Api
from tests.support.clock import Now
from tests.support.console import Console, csv_rows


def test_only_the_version_that_was_seen_is_approved_or_rejected(api):
    merchant, console = api.with_key(comp="Velo"), Console(api)
    for ad_id in ("bike", "lock"):
        api.ad(ad_id, comp="Velo", title="Old")
        merchant.ok("PATCH", f"/v1/ads/{ad_id}", {"title": f"New {ad_id}"})
    review = console.get("").follow("2 creatives").follow("New bike")
    assert {
        "Field": "Headline Changed",
        "Running now": "Old",
        "Proposed": "New bike",
    } in review.rows()
    merchant.ok("PATCH", "/v1/ads/bike", {"title": "Swapped"})

    stale = review.press("Approve", reason="Half typed")
    assert (stale.status, stale.typed("reason")) == (409, "Half typed")
    assert api.get("/v1/ads/bike")["title"] == "Old"

    following = stale.press("Approve")
    assert api.get("/v1/ads/bike")["title"] == "Swapped"
    assert following.press("Reject").alert == "Reason for rejecting is required."
    assert "Nothing is waiting" in following.press("Reject", reason="Too loud").text
    told = Console(api, merchant.key).get("").follow("1 creative")
    assert told.column("Why it was rejected") == ["Too loud"]


def test_a_month_is_previewed_closed_once_printed_and_downloaded(site):
    api = site.worker(now=(now := Now("2024-05-20T12:00:00Z")))
    api.ad("bike", comp="Velo", adMoney="1200.50")
    api.click(userId="anna", adId="bike")
    now.set("2024-06-02T12:00:00Z")

    preview = Console(api).get("/invoices").follow("Close a month").press("Preview")
    assert preview.column("Due") == ["$1,200.50"]
    assert api.get("/v1/invoices")["invoices"] == []
    early = preview.press("Preview", month="2024-07")
    assert (early.alert, early.typed("month")) == ('Month "2024-07" has not begun.', "2024-07")
    preview.press("Close May 2024")
    assert preview.press("Close May 2024").column("Invoice") == ["Invoice 1"]

    merchant = Console(api, api.with_key(comp="Velo").key)
    invoice = merchant.get("/invoices").follow("Invoice 1")
    assert [line["amount"] for line in invoice.download()] == ["1200.50"]
    assert "Total 1,200.50" in invoice.follow("Page to print").text


def test_a_payment_is_recorded_once_and_only_by_the_publisher(api):
    api.ad("bike", comp="Velo", adMoney="2")
    api.ok("PUT", "/v1/merchants/Velo", {"prepaid": True})
    assert "Velo has no credit left" in Console(api).get("").text
    form = Console(api).get("/credit").follow("Velo")

    refused = form.press("Pay in", amount="lots", note="Transfer")
    assert (refused.status, refused.typed("note")) == (422, "Transfer")
    form.press("Pay in", amount="$1,000")
    assert "recorded already" in form.press("Pay in", amount="$1,000").notices
    api.click(userId="anna", adId="bike")

    merchant = Console(api, api.with_key(comp="Velo").key)
    statement = merchant.get("/credit")
    assert statement.column("Balance") == ["$998.00", "$1,000.00"]
    forged = {"token": statement.typed("token"), "amount": "5", "once": "x"}
    assert merchant.client.post("/console/credit", data=forged).status_code == 403


def test_a_key_is_shown_once_and_its_life_is_in_the_history(api):
    api.ad("bike", comp="Velo", adMoney="1")
    console = Console(api)
    form = console.get("/keys").follow("New key")
    assert form.press("Make the key", name="Shop").alert.startswith("Merchant is required")

    secret = form.press("Make the key", name="Shop", comp="Velo").tree.findtext(".//pre")
    Api(api.target, secret).ok("PATCH", "/v1/ads/bike", {"adMoney": "1.50"})

    assert secret not in console.get("/keys").response.text
    change = console.get("/changes?kind=ad").rows()[0]
    assert (change["Who"], change["Details"]) == (
        "Shop through the API",
        "Price per click: $1.00 → $1.50",
    )
    console.get("/keys").follow("Revoke").press("Revoke")
    assert Api(api.target, secret).call("GET", "/v1/ads").status == 401
    assert console.get("/changes?kind=key").download()[0]["Action"] == "Key deleted"


def test_a_long_history_is_paged_and_downloaded_whole(api):
    ads = [{"adId": f"a{n}", "adHy": "x", "adMoney": "1", "comp": "Velo"} for n in range(510)]
    api.ok("POST", "/v1/ads", {"ads": ads})
    console = Console(api)

    assert len(console.get("/changes").follow("Older changes").rows()) == 10
    assert len(csv_rows(console.client.get("/console/changes?format=csv"))) == 510
