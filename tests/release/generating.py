"""Fills an installation with generated data. Only `freeze` runs this, with the release's code."""

import json
import sqlite3
import time
from contextlib import closing
from random import Random

from tests.release.reading import SUGGESTIONS
from tests.release.recorder import links_in

_PRODUCTS = {"Furniture": "sofa", "Cars": "car", "Toys": "toy", "图书": "book"}
_MERCHANTS = ("Taobao", "Northwind", "京东")
_PLACES = (("Beijing", "CN"), ("London", "GB"), ("Paris", "FR"))
_EVERY_FIELD = {
    "title": "Velvet sofa <V3>",
    "text": 'Soft, "deep" & 舒适',
    "tags": ["home", "velvet"],
    "url": "https://shop.example/velvet?a=1&b=2",
    "image": "https://shop.example/velvet.png",
    "width": 300,
    "height": 250,
    "status": "active",
    "start": "2025-01-01",
    "end": "2025-12-31",
    "budget": "500",
    "dailyBudget": "50.5",
    "dailyCap": 9,
    "countries": ["CN", "GB"],
    "areas": ["Beijing", "London"],
    "categories": ["IAB10-7"],
    "domain": "shop.example",
}
_SPECIAL_ADS = {
    "every-field": {"adMoney": "3.123456", **_EVERY_FIELD},
    "budgeted": {"adMoney": "2.50", "budget": "7.50", "url": "https://shop.example/budgeted"},
    "daily": {"adMoney": "2.40", "dailyBudget": "4.80"},
    "spent": {"adMoney": "2.30", "budget": "2.30"},
    "capped": {"adMoney": "2.20", "dailyCap": 2},
    "british": {"adMoney": "2.10", "countries": ["United Kingdom"]},
    "paused": {"adMoney": "9", "status": "paused"},
    "ended": {"adMoney": "9", "end": "2025-06-01"},
    "future": {"adMoney": "9", "start": "2026-01-01"},
    "a/b 沙发": {"adMoney": "0.000001", "title": "=1+1"},
    "withdrawn": {"adMoney": "0.01", "adHy": "Withdrawn"},
}


def fill(site):
    """Returns what the release handed out: keys, links, and the ids of charges."""
    site.file("ads.jsonl", _lines(_ads()))
    site.command(None, "import ads ads.jsonl")
    site.file("history.jsonl", _lines(_history()))
    site.command(None, "replay history.jsonl")
    site.file("friends.csv", "userId,friendId\nu1,u2\nu1,u3\nu1,u4\nu2,u1\nu1,erased\n")
    site.command(None, "import friends friends.csv")
    keys = _keys(site)
    with site.serving():
        for ad_id, fields in _SPECIAL_ADS.items():
            site.api(None, f"PUT /v1/ads/{ad_id}", {"adHy": "Furniture", "comp": "Taobao"} | fields)
        _live_events(site)
        expired = _links(site, "ip=192.0.2.9&adHy=Toys")
    site.clock.shift(2 * 24 * 3600)
    with site.serving(ADTARGET_EXPERIMENT="industry=50,popular=50"):
        _todays_events(site)
        links = {"expired": expired, **_todays_links(site)}
    charges = site.command(None, "report charges --json")["rows"]
    ids = {row["adId"]: row["id"] for row in charges}
    site.command(None, f"void {ids['car-2']}")
    site.command(None, "evaluate")
    site.command(None, "build")
    with site.serving():
        _feedback(site)
        # After the build, which would purge them, so that the ledger still holds their events.
        site.api(None, "DELETE /v1/users/user:erased")
        site.api(None, "DELETE /v1/ads/withdrawn")
    _type_cells(site)
    _spool(site, links.pop("spooled")["click"])
    billed_at = max(row["time"] for row in charges if row["adId"] == "budgeted")
    about_charges = {"charge": ids["spent"], "voided": ids["car-2"], "billedAt": billed_at}
    return {"keys": keys, "links": links, **about_charges}


def _lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def _ads():
    for rank, (industry, product) in enumerate(_PRODUCTS.items()):
        for n in range(1, 7):
            yield {
                "adId": f"{product}-{n}",
                "adHy": industry,
                "comp": _MERCHANTS[(n + rank) % 3],
                # Ads 5 and 6 tie, so that the order of equals is recorded too.
                "adMoney": f"{2 - 0.25 * min(n, 5) + 0.01 * rank:.2f}",
                "title": f"{('Red', 'Blue')[n % 2]} {product} {product[0].upper()}{n}",
                "url": f"https://shop.example/{product}-{n}",
                "tags": [product, ("red", "blue")[n % 2]],
            }


def _history():
    """Enough clicks for the build to train its ranker and its model of attributes."""
    random = Random(1)
    for number in range(1, 61):
        area, country = _PLACES[number % 3]
        product = list(_PRODUCTS.values())[number % 4]
        visitor = {"ip": f"198.51.100.{number}", "ipArea": area, "ipCountry": country}
        visitor |= {"gender": ("female", "male")[number % 2], "age": 20 + 10 * (number % 4)}
        visitor |= {"ageGroup": ("young", "older")[number % 4 // 2]}
        if number <= 30:
            visitor["userId"] = f"u{number}"
        moment, n = int(time.time()) - random.randrange(3600, 3 * 86400), random.randrange(6)
        for step in range(7):
            ad = {"adId": f"{product}-{n + 1}"}
            events = [ad | {"link": f"/{product}s"}]
            if step == 0:
                query = {"query": f"{random.choice(('red', 'blue'))} {product}"}
                events = [{"type": "search"} | query, events[0] | query]
            if number <= 24 and step < 3:
                order = {"orderId": f"order-{number}", "quantity": 1 + step % 2}
                events.append(ad | {"type": "purchase"} | order)
                events.append(ad | {"type": "rating", "rating": 5 - n % 3 * 0.5})
            if number <= 12 and step > 3:
                events.append(ad | {"type": ("view", "like", "cart")[step - 4]})
            for event in events:
                moment += random.randrange(5, 90)
                yield visitor | event | {"time": moment}
            if random.random() < 0.15:
                product = random.choice(list(_PRODUCTS.values()))
            n = (n + 1) % 6 if random.random() < 0.75 else random.randrange(6)


def _keys(site):
    flags = {
        "admin": "--role admin --name operations",
        "ad-server": "--role ad-server",
        "merchant": "--role merchant --comp Taobao",
        "revoked": "--role admin",
    }
    keys = {n: site.command(None, f"keys create {f} --json")["key"] for n, f in flags.items()}
    site.command(None, f"keys revoke {keys['revoked']}")
    return keys


def _click(site, ip, ad_id, **more):
    site.api(None, "POST /v1/clicks", {"ip": ip, "adId": ad_id, **more})


def _live_events(site):
    """Those of two days before the freeze."""
    for n, ad_id in enumerate(("daily", "daily", "daily", "spent", "spent", "budgeted", "car-2")):
        _click(site, f"192.0.2.{20 + n}", ad_id, placement="sidebar")
    _click(site, "192.0.2.30", "toy-1", userId="erased", ipCountry="FR", link="/private")
    _click(site, "2001:db8:1:2::7", "book-2")
    _click(site, "192.0.2.31", "paused")
    _click(site, "192.0.2.32", "not-yet-an-ad")
    _click(site, "192.0.2.33", "car-1", bill=False)
    _click(site, "192.0.2.34", "car-1", userAgent="Googlebot/2.1")
    _click(site, "192.0.2.35", "car-1", consent=False)
    returned = {"type": "purchase", "orderId": "return-1", "adId": "car-1", "quantity": -1}
    site.api(None, "POST /v1/events", {"events": [returned]})


def _todays_events(site):
    shown = {"type": "impression", "ip": "192.0.2.1", "placement": "sidebar"}
    events = [shown | {"adId": ad_id} for ad_id in ("capped", "capped", "sofa-1", "sofa-2")]
    site.api(None, "POST /v1/events", {"events": events})
    place = {"ipArea": "Beijing", "ipCountry": "CN"}
    _click(site, "192.0.2.1", "sofa-1", eventId="c-1", link="/news", placement="sidebar", **place)
    _click(site, "192.0.2.1", "sofa-1")
    bought = {"type": "purchase", "ip": "192.0.2.1", "adId": "sofa-1", "orderId": "live-1"}
    site.api(None, "POST /v1/events", {"events": [bought]})
    _click(site, "192.0.2.2", "daily")
    _click(site, "192.0.2.3", "budgeted")
    _click(site, "192.0.2.4", "every-field", userId="member", ipArea="London", ipCountry="GB")
    for n in range(3):
        _click(site, "192.0.2.50", f"toy-{n + 1}", userId=f"colleague{n}")
    declared = {"interests": ["Toys", "velvet"], "friends": ["u2", "u5"], "gender": "female"}
    site.api(None, "PATCH /v1/users/user:member", declared)


def _links(site, query):
    click, impression = links_in(site.api(None, f"GET /v1/push?{query}&limit=1&track=true"))
    return {"click": click, "impression": impression}


def _todays_links(site):
    queries = {
        "unopened": "ip=192.0.2.5&userId=reader&adHy=Cars&placement=article&q=car&link=/cars",
        "opened": "ip=192.0.2.6&adHy=Toys&placement=article",
        "spooled": "ip=192.0.2.7&adHy=图书&placement=footer",
        "without consent": "ip=192.0.2.8&adHy=Cars&consent=false",
        "of the erased": "userId=erased&adHy=Toys",
        "withdrawn": "ip=192.0.2.10&adHy=Withdrawn",
        "no landing page": "ip=192.0.2.11&adHy=Furniture&exclude=budgeted",
    }
    links = {name: _links(site, query) for name, query in queries.items()}
    site.link(None, links["opened"]["impression"])
    site.link(None, links["opened"]["click"])
    request = {"id": "r", "test": 1, "imp": [{"id": "1", "banner": {"w": 300, "h": 250}}]}
    links["test bid"] = {"click": links_in(site.api(None, "POST /v1/openrtb", request))[0]}
    return links


def _feedback(site):
    for kind, items, field in SUGGESTIONS:
        path = f"/v1/merchants/Taobao/{kind}"
        suggestions = site.api(None, f"GET {path}").json[items]
        for one, status in zip(suggestions, ("adopted", "dismissed"), strict=False):
            site.api(None, f"PUT {path}/{one[field]}", {"status": status})


def _sql(site, statement, *values):
    with closing(sqlite3.connect(site.home / "store.sqlite")) as db, db:
        db.execute(statement, values)


def _type_cells(site):
    site.clock.shift(1)
    for table, *cell in (
        ("ADVERT", "typed", "adProperty:adHy", " cars "),
        ("ADVERT", "typed", "adProperty:adMoney", "1.11"),
        ("ADVERT", "typed", "adProperty:comp", "Taobao"),
        ("ADVERT", "typed", "adProperty:note", "a column of the operator's own"),
        ("ADVERT", "unreadable", "adProperty:adMoney", "much"),
        ("USER", "192.0.2.60", "actionProperty:adId", "typed"),
        ("USER", "192.0.2.60", "actionProperty:time", "20130623172900"),
        ("USER", "198.51.100.60", "userProperty:ipArea", "Lyon"),
    ):
        values = *(part.encode() for part in cell), int(time.time() * 1000)
        _sql(site, f'REPLACE INTO "{table}" VALUES (?, ?, ?, ?)', *values)


def _spool(site, link):
    """With its ledger out of reach, the server keeps the click on disk."""
    with site.serving():
        _sql(site, "ALTER TABLE EVENT RENAME TO AWAY")
        site.api(None, f"GET {link}", key=None)
    _sql(site, "ALTER TABLE AWAY RENAME TO EVENT")
    assert len(list(site.home.glob("spool/*.json"))) == 1
