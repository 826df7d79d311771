"""A visitor's page, erasing, and the pages that a build fills."""

from tests.support.console import Console, csv_rows


def test_a_visitors_page_shows_what_they_would_really_get_and_why(api):
    api.ad("sofa", "Furniture", title="Sofa", status="paused")
    api.ad("sedan", "Cars", adMoney="5")
    api.ad("desk", "Office", title="Desk")
    api.click(ip="11.11.11.1", adId="sofa")
    api.click(ip="11.11.11.2", adId="desk")
    console = Console(api)

    fallen_back, targeted = (console.get(f"/visitor?key=11.11.11.{n}") for n in (1, 2))

    assert api.push(ip="11.11.11.1").ids == ["sedan", "desk"]
    assert fallen_back.column("Ad") == ["sedan Taobao", "Desk Taobao"]
    assert "strategy is industry . It found nothing for them, so the fallback" in fallen_back.text
    assert fallen_back.rows(1) == [{"Ad": "Sofa sofa", "Why": "It is paused, or its campaign is"}]
    assert targeted.column("Why")[0].startswith("They last clicked Desk")
    assert "industry Live" in targeted.follow("Compare every strategy").column("Strategy", -1)
    assert "It has no landing page" in targeted.press("Look up", via="tag").text


def test_erasing_says_when_no_one_is_found_and_what_goes_with_an_address(api):
    api.ad("sofa")
    api.click(ip="11.11.11.1", userId="anna", adId="sofa")
    api.click(ip="11.11.11.1", userId="ben", adId="sofa")
    console = Console(api)
    question = console.get("/visitor?key=11.11.11.1").follow("Erase this visitor")

    def posted(key):
        form = {"token": question.typed("token").split()[0], "key": key}
        return console.client.post("/console/visitor/erase", data=form)

    assert posted("user:ana").status_code == 404 and "Not found" in posted("user:ana").text
    assert "2 signed-in users used this address: anna, ben" in question.text
    assert posted("11.11.11.1").status_code == 200
    assert api.get("/v1/users/user:anna")["recent"]
    assert question.press("Erase for good").notices == "The visitor is erased."
    assert api.call("GET", "/v1/users/11.11.11.1").status == 404


def test_empty_pages_say_what_to_do_and_full_ones_page_and_download(site):
    api = site.api
    assert "Run adtarget build" in Console(api).get("/baskets").text
    assert "No experiment is running" in Console(api).get("/strategies").text
    ads = [
        {"adId": f"a{n}", "adHy": "Bikes", "adMoney": "1", "title": f"Bike {n}"}
        | {"comp": "Rad" if n else "Velo"}
        for n in range(20)
    ]
    api.ok("POST", "/v1/ads", {"ads": ads})
    bought = [(order, n) for order in "xy" for n in range(12)]
    api.events(
        *({"type": "purchase", "userId": o, "orderId": o, "adId": f"a{n}"} for o, n in bought),
        *({"userId": f"u{n}", "adId": "a1", "ipArea": f"Area {n}"} for n in range(60)),
    )
    api = site.build()
    console = Console(api)

    baskets, areas = console.get("/baskets"), console.get("/audience").follow("Area: all 60")
    on_screen = baskets.rows() + baskets.follow("Next").rows()
    assert len(on_screen) == 66
    assert [row["Bought with"] for row in on_screen] == [
        f"{row['Bought with']} {row['Bought with id']}" for row in baskets.download()
    ]
    assert (len(areas.follow("Next").rows()), len(areas.download())) == (10, 60)
    crossed = console.client.get("/console/audience?by=gender&by=industry&format=csv")
    assert csv_rows(crossed) == [
        {"Gender": "unknown", "Industry": "Bikes", "Visitors": "60", "Clicks": "60"}
    ]

    other_worker = site.worker()
    advice = Console(api, api.with_key(comp="Velo").key).get("/advice")
    first = advice.column("Product")
    for _ in range(15):
        advice = advice.press("Adopt")
    more = advice.column("Product")
    assert (len(first), len(more), set(first) & set(more)) == (15, 4, set())
    dismissed = advice.press("Dismiss").follow("Dismissed (1)")
    other_worker.app.follower.catch_up()
    assert dismissed.press("Undo").follow("New (4)").column("Product") == more
    other_worker.app.follower.catch_up()
    assert len(other_worker.get("/v1/merchants/Velo/products")["ads"]) == 19
