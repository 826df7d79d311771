"""The recorded calls that read what the release stored."""

import json
import re

from tests.release.recorder import csv_rows, rows_by_key, visible_text

_STRATEGIES = (
    *("industry", "text", "popular", "next", "related", "bought-with"),
    *("neighbours", "ratings", "friends", "attributes", "best"),
)
_PUSHES = {
    "by address": "ip=192.0.2.1&explain=true",
    "by user": "userId=member&limit=4",
    "by address and user": "ip=192.0.2.1&userId=u2&limit=2",
    "by IPv6 network": "ip=2001:db8:1:2::99",
    "to a stranger": "ip=203.0.113.1&limit=3",
    "with no fallback": "ip=203.0.113.1&fallback=false",
    "to a shared address": "ip=192.0.2.50&limit=1",
    "to the erased": "userId=erased&limit=1",
    "after a typed click": "ip=192.0.2.60",
    "after the spooled click": "ip=192.0.2.7&limit=1",
    "without consent": "ip=192.0.2.6&consent=false&limit=1",
    "paged": "ip=192.0.2.6&limit=2&offset=1&exclude=toy-1&exclude=toy-3",
    "in a place": "ip=203.0.113.1&ipCountry=GBR&ipArea=london&limit=5",
    "in a small slot": "ip=192.0.2.1&size=200x200&limit=2",
    "in one industry": "ip=192.0.2.1&adHy=cars&limit=2",
    "in the same industry": "ip=192.0.2.6&strategy=popular&sameIndustry=true&limit=3",
    "for a page's ads": "ip=203.0.113.1&strategy=related&viewing=car-1&viewing=car-2&limit=3",
    "for words": "ip=203.0.113.1&strategy=text&q=舒适&ipCountry=CN&ipArea=Beijing",
    "for attributes": (
        "ip=203.0.113.1&strategy=attributes&gender=male&age=50&ageGroup=older&limit=2"
    ),
    "best for a first visit": "ip=203.0.113.1&strategy=best&link=/toys&ipCountry=FR&limit=3",
    "best by address": "ip=198.51.100.45&strategy=best&limit=5",
    "with links": "ip=192.0.2.6&track=true&placement=sidebar&limit=1",
    "for no one": "limit=1",
    "for a bad address": "ip=1.2.3",
    "of too many": "ip=192.0.2.1&limit=1001",
    "by an unknown strategy": "ip=192.0.2.1&strategy=unheard-of",
}
_READS = (
    *("/", "/healthz", "/readyz", "/docs", "/tag.js", "/static/tag.js", "/v1/unheard-of"),
    "/docs/assets/swagger-ui.css",
    *(f"/v1/ads{rest}" for rest in ("?limit=100", "?adHy=CARS&limit=2&offset=1", "?limit=-1")),
    *(f"/v1/ads?{query}" for query in ("comp=京东&limit=2", "q=velvet")),
    *(f"/v1/ads/{ad}" for ad in ("every-field", "a%2Fb%20沙发", "typed", "withdrawn")),
    *(f"/v1/ads/{ad}/related?limit=3&offset=1" for ad in ("car-1", "unheard-of")),
    *(f"/v1/ads/{ad}/bought-with" for ad in ("car-1", "sofa-2", "toy-3")),
    *("/v1/industries?q=blue+toy", "/v1/industries"),
    *(f"/v1/users/user:{user}" for user in ("u1", "member", "erased")),
    *(f"/v1/users/192.0.2.{n}" for n in (1, 7, 30, 35, 50, 60)),
    *("/v1/users/198.51.100.60", "/v1/users/1.2.3"),
    *(f"/v1/interest?key={key}&adHy=Cars" for key in ("user:u1", "192.0.2.1", "user:erased")),
    *(f"/v1/merchants/{m}/{kind}" for m in ("Taobao", "none") for kind in ("products", "keywords")),
    *(f"/v1/reports/delivery?by={by}" for by in ("comp", "adHy", "placement", "strategy", "arm")),
    *("/v1/reports/delivery?by=day", "/v1/reports/delivery?from=2025-06-13&to=2025-06-15"),
    *("/v1/reports/delivery?by=colour", "/v1/reports/delivery?from=soon", "/v1/reports/unheard-of"),
    *("/v1/reports/charges", "/v1/reports/adoption", "/v1/reports/audience?by=gender&by=country"),
    *("/v1/reports/baskets?top=4&minLines=2", "/v1/reports/baskets?top=8&acrossIndustries=true"),
)
_COMMANDS = (
    *("init", "snapshots", "snapshots --json", "keys list", "keys list --json"),
    *("get USER 192.0.2.1 --json", "get ADVERT every-field --json", "get USER 203.0.113.1"),
    *("check", "check --json", "refresh", "refresh --json"),
    *("report delivery --by comp", "report charges", "report adoption --comp Taobao --json"),
    "report delivery --by comp,day --from 2025-06-13 --to 2025-06-15 --comp Taobao --json",
    *("report delivery --by colour", "report audience --by ageGroup --comp Taobao --json"),
    *("report baskets --top 3 --min-lines 2 --json", "report live --json"),
    "report live --ad sofa-1 --industry Cars --from 2025-06-10 --to 2025-06-15 --json",
    *("serve --bind nowhere", "demo --bind nowhere", "scan UNHEARD_OF", "unheard-of"),
)
_PAGES = (
    *("", "/ads", "/ads?q=budgeted", "/ad?id=every-field", "/ad?id=unheard-of", "/ads/upload"),
    *("/audience", "/audience?by=gender", "/baskets", "/strategies", "/merchant?comp=Taobao"),
    *("/visitor", "/visitor?key=user:u1", "/visitor?key=1.2.3"),
)
BANNER = {"id": "1", "banner": {"w": 300, "h": 250}}
# The end of the route, the list in its answer, and the field that names an item.
SUGGESTIONS = (("products", "ads", "adId"), ("keywords", "keywords", "query"))


def read(site, issued):
    for table in ("ADVERT", "ACCOUNT", "EVENT --prefix 0:", "USER --prefix 192.0.2.3 --limit 2"):
        site.command(f"scan {table}", f"scan {table} --json", rows_by_key)
    site.command("scan of keys", "scan META --prefix key: --json", rows_by_key)
    site.command("get as text", "get ADVERT typed", _without_timestamps)
    with site.serving():
        site.wait_for_spool()
    with site.serving():
        _pushes(site)
        for path in _READS:
            site.api(path, f"GET {path}")
        site.api("live report", "GET /v1/reports/live?adId=sofa-1&adHy=Cars&from=2025-06-15")
        site.api("invoice", "GET /v1/reports/charges?comp=Taobao&format=csv", read=csv_rows)
        site.api("metrics", "GET /metrics", key=None, read=_metrics)
        site.api("description", "GET /openapi.json", key=None, read=_parameters)
        _tag(site)
        _bids(site)
        _roles(site, issued["keys"])
        _console(site, issued["keys"])
    with site.serving(ADTARGET_EXPERIMENT="industry=50,popular=50", ADTARGET_INTEREST_DAYS="1"):
        for user in ("u1", "u2", "u3", "member"):
            site.api(f"push to {user} in an experiment", f"GET /v1/push?userId={user}&limit=1")
    for line in _COMMANDS:
        site.command(line, line)
    site.command("invoice as CSV", "report charges --comp Taobao --csv", csv_rows)


def _pushes(site):
    for strategy in _STRATEGIES:
        query = f"userId=u1&strategy={strategy}&limit=3&explain=true"
        site.api(f"push by {strategy}", f"GET /v1/push?{query}")
    query = "userId=member&strategy=interests&limit=3&explain=true"
    site.api("push by interests", f"GET /v1/push?{query}", read=_with_interests_sorted)
    for name, query in _PUSHES.items():
        site.api(f"push {name}", f"GET /v1/push?{query}")
    site.api("push with DNT", "GET /v1/push?ip=192.0.2.6&limit=1", headers={"DNT": "1"})
    site.api(
        "push in a random order",
        "GET /v1/push?ip=192.0.2.6&rotate=true",
        read=lambda text: sorted(ad["adId"] for ad in json.loads(text)["ads"]),
    )
    site.api("push by the wrong method", "DELETE /v1/push")


def _tag(site):
    for name, address, query in (
        ("frame", "192.0.2.6", "placement=sidebar&limit=2"),
        ("frame with a picture", "192.0.2.4", "size=300x250&limit=1"),
        ("frame without consent", "192.0.2.6", "consent=false&limit=1"),
        ("frame of too many", "192.0.2.6", "limit=21"),
    ):
        visitor = {"REMOTE_ADDR": address}
        site.api(name, f"GET /serve?{query}", key=None, read=_creative, environ_base=visitor)


def _bids(site):
    assets = [{"id": 1, "required": 1, "title": {"len": 25}}, {"id": 2, "data": {"type": 1}}]
    native = {"id": "1", "native": {"request": json.dumps({"assets": assets})}}
    for name, request in {
        "for two slots": {"imp": [BANNER, BANNER | {"id": "2"}], "device": {"ip": "192.0.2.6"}},
        "for a user": {"user": {"id": "member"}},
        "for a native slot": {"imp": [native], "user": {"id": "member"}},
        "with blocks": {"user": {"id": "member"}, "bcat": ["IAB10"], "bseat": ["Taobao"]},
        "under GDPR": {"device": {"ip": "192.0.2.6"}, "regs": {"gdpr": 1}},
        "under the floor": {"imp": [BANNER | {"bidfloor": 99, "bidfloorcur": "CNY"}]},
        "in another currency": {"cur": ["USD"]},
        "with no slot": {"imp": []},
    }.items():
        body = {"id": "r", "imp": [BANNER], "cur": ["CNY"]} | request
        site.api(f"bid {name}", "POST /v1/openrtb", body, read=_bid)


def _roles(site, keys):
    for role, key in (keys | {"wrong": "wrong", "missing": None}).items():
        for path in (
            "/v1/push?ip=192.0.2.1",
            "/v1/users/192.0.2.1",
            "/v1/merchants/Taobao/keywords",
            "/v1/merchants/Northwind/keywords",
        ):
            site.api(f"{role} key at {path}", f"GET {path}", key=key, read=bool)
    site.api("a merchant's own report", "GET /v1/reports/delivery?by=comp", key=keys["merchant"])


def sign_in(site, name, key):
    site.form(name, "/console/sign-in", "/console/sign-in", key=key)


def _console(site, keys):
    site.page("console, signed out", "/console")
    site.page("sign-in page", "/console/sign-in")
    for role in ("ad-server", "revoked", "merchant"):
        sign_in(site, f"sign in with the {role} key", keys[role])
    site.page("a merchant's own page", "/console/merchant")
    site.page("a page closed to merchants", "/console/ads")
    site.form("sign out", "/console/merchant", "/console/sign-out")
    site.page("console, signed out again", "/console/merchant")
    sign_in(site, "sign in with the admin key", keys["admin"])
    for path in _PAGES:
        site.page(f"/console{path}", f"/console{path}")


def _with_interests_sorted(text):
    """The release lists interests of equal weight in an order that changes from run to run."""
    answer = json.loads(text)
    for ad in answer["ads"]:
        ad["evidence"]["interests"].sort()
    return answer


def _without_timestamps(text):
    """HBase dates cells by its own clock."""
    return {"shows": " ".join(re.sub(r"timestamp=\S+", "timestamp=", text).split())}


def _metrics(text):
    """The counts are of the whole process, so only the gauges' values are kept."""
    kinds = dict(re.findall(r"(?m)^# TYPE (adtarget_\w+(?<!_created)) (\w+)", text))
    gauges = dict(re.findall(r"(?m)^(adtarget_(?:ads|waiting_events)) (\S+)", text))
    return {"kinds": kinds, "gauges": gauges}


def _parameters(text):
    return {
        f"{method.upper()} {path}": {
            "shows": " ".join(one.get("name", "") for one in operation.get("parameters", ()))
        }
        for path, operations in json.loads(text)["paths"].items()
        for method, operation in operations.items()
        if method != "parameters"
    }


def _creative(markup):
    addresses = re.findall(r'(?:href|src)="([^"]*)"', markup)
    return {"addresses": addresses, "text": " ".join(visible_text(markup).split())}


def _bid(text):
    """A bid's own id is random."""
    answer = json.loads(text) if text else {}
    for bid in (bid for seat in answer.get("seatbid", ()) for bid in seat["bid"]):
        bid["id"] = bool(bid["id"])
        bid["adm"] = (json.loads if bid["adm"].startswith("{") else _creative)(bid["adm"])
    return answer
