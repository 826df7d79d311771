"""The recorded calls that change what the release stored, and then read the result."""

import io
import json
from pathlib import Path

from tests.release.reading import SUGGESTIONS, sign_in
from tests.release.recorder import csv_rows, links_in, rows_by_key, without

_CLICKS = {
    "new": {"ip": "192.0.2.1", "userId": "u1", "adId": "car-3", "link": "/a", "eventId": "c-2"},
    "sent again": {"ip": "192.0.2.1", "adId": "sofa-1", "eventId": "c-1"},
    "that ends a budget": {"ip": "203.0.113.2", "adId": "budgeted"},
    "past the budget": {"ip": "203.0.113.3", "adId": "budgeted"},
    "that ends a day's budget": {"ip": "203.0.113.2", "adId": "daily"},
    "past the day's budget": {"ip": "203.0.113.3", "adId": "daily"},
    "on a spent ad": {"ip": "203.0.113.3", "adId": "spent"},
    "on a paused ad": {"ip": "203.0.113.3", "adId": "paused"},
    "on an unknown ad": {"ip": "203.0.113.3", "adId": "unheard-of"},
    "that comes late": {"ip": "192.0.2.1", "adId": "toy-4", "time": "20250614080000"},
    "over a typed one": {"ip": "192.0.2.60", "adId": "toy-4"},
    "without consent": {"ip": "203.0.113.4", "adId": "toy-4", "consent": False},
    "by a script": {"ip": "203.0.113.5", "adId": "toy-4", "userAgent": "curl/8.0"},
    "from the future": {"ip": "203.0.113.5", "adId": "toy-4", "time": "2030-01-01"},
    "with no ad": {"ip": "203.0.113.5"},
    "with an unknown field": {"ip": "203.0.113.5", "adId": "toy-4", "colour": "red"},
}
_AD = {"adHy": "Cars", "adMoney": "5.5", "comp": "Northwind"}


def write(site, issued):
    with site.serving():
        _events(site, issued)
        _links(site, issued["links"])
        _edits(site)
        _console(site, issued["keys"])
    _files(site)
    _upkeep(site, issued)
    _results(site)
    _builds(site)
    site.command("check at the end", "check --json")


def _events(site, issued):
    repeat = {"ip": "192.0.2.3", "adId": "budgeted", "time": issued["billedAt"], "eventId": "c-3"}
    site.api("click at the time of a billed one", "POST /v1/clicks", repeat)
    for name, click in _CLICKS.items():
        site.api(f"click {name}", "POST /v1/clicks", click, issued["keys"]["ad-server"])
    site.api("click by a merchant", "POST /v1/clicks", _CLICKS["new"], issued["keys"]["merchant"])
    site.api("click that is not JSON", "POST /v1/clicks", data="{")
    site.api("click that is too large", "POST /v1/clicks", data=" " * (2**20 + 1))
    kinds = ("impression", "view", "like", "cart", "purchase", "rating", "search", "unheard-of")
    event = {"userId": "new", "adId": "car-4", "time": 1749900000}
    events = [event | {"type": kind, "rating": 4.5, "query": "red car"} for kind in kinds]
    site.api("events of each type", "POST /v1/events", {"events": [*events, events[0], {}]})
    site.api("too many events", "POST /v1/events", {"events": [event] * 1001})


def _links(site, links):
    click = links["unopened"]["click"]
    site.link("link opened by HEAD", click, "HEAD")
    site.link("link opened by a crawler", click, **{"User-Agent": "Googlebot/2.1"})
    site.link("link that was changed", click[:10] + click[11:])
    site.link("pixel", links["unopened"]["impression"])
    site.link("pixel that was changed", links["unopened"]["impression"][:-2])
    for name, pair in links.items():
        site.link(f"link: {name}", pair["click"])
    site.link("link opened twice", click)
    pushed = site.api(None, "GET /v1/push?ip=203.0.113.6&adHy=Toys&track=true&placement=new")
    new_click, new_pixel, *_ = links_in(pushed)
    site.link("new pixel", new_pixel)
    site.link("new link", new_click)


def _edits(site):
    for name, call, body in (
        ("create an ad", "PUT /v1/ads/not-yet-an-ad", _AD),
        ("replace an ad", "PUT /v1/ads/british", _AD | {"adMoney": "0.10"}),
        ("ad with a bad price", "PUT /v1/ads/bad", _AD | {"adMoney": "-1"}),
        ("ad with no merchant", "PUT /v1/ads/bad", {"adHy": "Cars", "adMoney": "1"}),
        ("change an ad", "PATCH /v1/ads/every-field", {"adMoney": "4", "areas": None}),
        ("change a typed ad", "PATCH /v1/ads/typed", {"title": "Typed"}),
        ("move an ad with charges", "PATCH /v1/ads/sofa-1", {"comp": "Moved", "adMoney": "0.5"}),
        ("change an unknown ad", "PATCH /v1/ads/unheard-of", {"title": "None"}),
        ("delete an ad", "DELETE /v1/ads/car-6", None),
        ("delete it again", "DELETE /v1/ads/car-6", None),
        ("change a visitor", "PATCH /v1/users/user:member", {"age": 33, "interests": ["red"]}),
        ("visitor with a bad age", "PATCH /v1/users/user:member", {"age": 200}),
        ("erase a visitor", "DELETE /v1/users/user:u3", None),
    ):
        site.api(name, call, body)
    for kind, items, field in SUGGESTIONS:
        path = f"/v1/merchants/Northwind/{kind}"
        first = site.api(None, f"GET {path}").json[items][0][field]
        site.api(f"adopt one of the {kind}", f"PUT {path}/{first}", {"status": "adopted"})
        site.api(f"bad mark on the {kind}", f"PUT {path}/{first}", {"status": "maybe"})
        site.api(f"mark none of the {kind}", f"PUT {path}/unheard-of", {"status": "adopted"})


def _console(site, keys):
    sign_in(site, None, keys["admin"])
    site.form("form for a new ad", "/console/ad", "/console/ad", adId="form", **_AD)
    site.form("form with a taken id", "/console/ad", "/console/ad", adId="form", **_AD)
    site.form("pause", "/console/ads", "/console/ads/status", id="toy-2", status="paused")
    upload = io.BytesIO(b"adId,adHy,adMoney,comp\nuploaded,Cars,0.2,Taobao\nbad,Cars,,\n"), "a.csv"
    site.form("upload", "/console/ads/upload", "/console/ads/upload", file=upload)
    last = site.api(None, "GET /v1/merchants/Taobao/products").json["ads"][-1]["adId"]
    mark = {"comp": "Taobao", "kind": "products", "item": last, "status": "dismissed"}
    site.form("dismiss", "/console/merchant?comp=Taobao", "/console/merchant/mark", **mark)
    site.form("erase", "/console/visitor?key=user:u4", "/console/visitor/erase", key="user:u4")
    forged = site.client.post("/console/ads/status", data={"id": "car-1", "status": "paused"})
    site.answers["form with no token"] = {
        "call": "POST /console/ads/status",
        "status": forged.status_code,
    }


def _files(site):
    site.file("ads.csv", "Code;adHy;adMoney;title\ncar-5;Cars;0,3;\nlorry;Cars;1,5;Lorry\nx;;;\n")
    site.file("friends.csv", "userId,friendId\nu1,u2\nu1,u6\nu1,erased\n")
    site.file(
        "clicks.csv",
        "ip,userId,adId,time\n203.0.113.7,,toy-5,14/06/2025 10:00\n1.2.3,,toy-5,14/06/2025 10:00\n"
        ",erased,toy-5,12/06/2025 10:00\n",
    )
    site.file(
        "access.log",
        '203.0.113.8 - - [14/Jun/2025:10:00:00 +0200] "GET /click/book-1 HTTP/1.1" 302 0\n',
    )
    flags = "--time-format '%d/%m/%Y %H:%M' --timezone Europe/Paris"
    for name, line in {
        "import ads": "import ads ads.csv --map adId=Code --set comp=Taobao --decimal ,",
        "import friends": "import friends friends.csv --encoding utf-8 --format csv",
        "replay as a trial": f"replay clicks.csv {flags} --dry-run",
        "replay": f"replay clicks.csv {flags} --rejects rejects.csv",
        "replay of a log": "replay access.log --ad-pattern '/click/([^/?]+)'",
        "replay of the release's events": "replay export/events.jsonl",
        "replay of no file": "replay unheard-of.csv",
        "replay at a rate with no server": "replay clicks.csv --rate 5",
    }.items():
        site.command(name, line)
    site.command("replay of standard input", "replay -", input='{"ip": "1.2.3", "adId": "a"}\n')
    [rejected] = csv_rows(Path("rejects.csv").read_text(encoding="utf-8-sig"))
    site.answers["replay"]["rejected"] = rejected | {"reason": bool(rejected["reason"])}


def _upkeep(site, issued):
    for name, line in {
        "void": f"void {issued['charge']}",
        "void of a void charge": f"void {issued['voided']}",
        "void of no charge": "void unheard-of",
        "erase an address": "erase 198.51.100.40",
        "erase a bad address": "erase 1.2.3",
        "key for no merchant": "keys create --role merchant",
        "revoke": f"keys revoke {issued['keys']['ad-server']}",
        "revoke no key": "keys revoke unheard-of",
        "check after the changes": "check --json",
        "repair": "check --repair --json",
        "export of a visitor": "export visitor --visitor user:member --json",
        "export into a full folder": "export export",
        "restore into a full store": "restore export",
    }.items():
        site.command(name, line)
    # The other counts are of rows, which a release may add.
    site.command("export", "export new --json", _picking("ads", "events"))
    events = Path("visitor/events.jsonl").read_text(encoding="utf-8").splitlines()
    site.answers["export of a visitor"]["events"] = [json.loads(line) for line in events]
    create = "keys create --role merchant --comp Northwind --name shop --json"
    new_key = site.command("create a key", create)["key"]
    site.answers["create a key"]["output"] |= {"key": "random", "id": "random"}
    with site.serving():
        site.api("the new key", "GET /v1/reports/delivery?by=comp", key=new_key)
        site.api(
            "the key just revoked", "GET /v1/push?ip=192.0.2.1", key=issued["keys"]["ad-server"]
        )


def _results(site):
    when = "after the changes"
    with site.serving():
        for path in (
            *(f"/v1/users/192.0.2.{n}" for n in (1, 5, 8, 9, 60)),
            *(f"/v1/users/203.0.113.{n}" for n in (4, 5, 6, 7, 8)),
            *(f"/v1/users/user:{user}" for user in ("new", "reader", "erased", "u3", "u4")),
            *("/v1/users/198.51.100.40", "/v1/ads?adHy=Cars", "/v1/ads/toy-2"),
            *("/v1/push?ip=192.0.2.3&limit=4&explain=true", "/v1/push?ip=192.0.2.32&limit=2"),
            *("/v1/reports/delivery?from=2025-06-15", "/v1/reports/delivery?by=placement"),
            *("/v1/reports/delivery?by=comp", "/v1/reports/adoption", "/v1/reports/live"),
        ):
            site.api(f"{path} {when}", f"GET {path}")
        # A click sent with neither a time nor an id is given a random id.
        site.api(f"charges {when}", "GET /v1/reports/charges", read=without("id"))
    site.command(f"typed ad {when}", "scan ADVERT --prefix typed --json", rows_by_key)


def _builds(site):
    evaluate = "evaluate --strategy popular --strategy next --max-clicks 1000 --json"
    site.command("evaluate", evaluate, without("msPerDecision"))
    site.command("rollback with none earlier", "rollback")
    site.command("build on a bad schedule", "build --schedule never")
    # `content` is a checksum of the whole snapshot, to which a release may add.
    site.command("build", "build --json", without("seconds", "content"))
    _built(site, "after the build")
    site.command("rollback", "rollback")
    site.command("snapshots after the rollback", "snapshots --json")
    _built(site, "after the rollback")


def _built(site, when):
    """Trained models are left out, since training differs between versions of a library."""
    with site.serving():
        for path in (
            *("/readyz", "/v1/ads/car-1/related?limit=3", "/v1/ads/sofa-2/bought-with"),
            *("/v1/merchants/Taobao/products", "/v1/merchants/Taobao/keywords"),
            *(
                f"/v1/push?userId=u1&strategy={strategy}&limit=2"
                for strategy in ("popular", "next", "neighbours", "ratings", "friends")
            ),
        ):
            site.api(f"{path} {when}", f"GET {path}")


def _picking(*names):
    return lambda text: {name: json.loads(text)[name] for name in names}
