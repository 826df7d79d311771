"""Campaigns that buy search words."""

import pytest

from tests.support.clients import Api


def won(api, q, **slot):
    return [(ad["adId"], ad["price"]) for ad in api.slot({"q": q, "fallback": False}, **slot)]


@pytest.mark.parametrize(
    ("keyword", "matching", "others"),
    [
        ("oak table", ["Table, OAK", "small oak dining tables"], ["oak", "oak tablet", None]),
        ('"oak table"', ["big Oak  Table sale"], ["table oak", "oak dining table", "cloak table"]),
        ("[oak table]", [" oak table! "], ["big oak table", "table oak"]),
        ("实木 家具", ["家具特价实木", "实木家具"], ["实木", "木实家具"]),
        ('"实木家具"', ["买实木家具吧"], ["家具实木"]),
        ("[实木家具]", ["实木 家具"], ["实木家具店"]),
        ("茶", ["绿茶", "茶"], ["咖啡"]),
        ("Größe стол", ["СТОЛ grösse"], ["стол"]),
    ],
)
def test_a_keyword_matches_as_its_marks_say(api, keyword, matching, others):
    assert api.campaign("oak", price="1", keywords=[keyword])["keywords"] == [keyword]

    assert api.get("/v1/campaigns/oak")["keywords"] == [keyword]
    assert [q for q in matching + others if won(api, q)] == matching
    assert [q for q in matching + others if api.push(ip="1.1.1.1", q=q or "").ids] == matching


def test_a_negative_keyword_keeps_a_campaign_out_even_as_a_candidate(api):
    api.campaign("oak", price="1", negativeKeywords=["free", '"second hand"'])

    assert won(api, "hand carved, second floor", candidates=["oak"])
    assert won(api, None, candidates=["oak"])
    assert not won(api, "FREE tables", candidates=["oak"])
    assert not won(api, "second-hand table", candidates=["oak"])


def test_the_highest_matching_keyword_bids_and_the_report_says_which_queries_spent(site, api, cli):
    bids = ["table", {"text": "[oak table]", "price": "3.00"}, {"text": "cheap", "price": "0.10"}]
    api.campaign("oak", price="1.00", keywords=bids)
    api.campaign("pine", comp="Rad", price="2.00", keywords=["table"])

    assert won(api, "oak table", count=2) == [("oak", "3.00"), ("pine", "2.00")]
    assert won(api, "cheap table", count=2) == [("pine", "2.00"), ("oak", "1.00")]
    assert won(api, "cheap") == [("oak", "0.10")]

    for n, q in enumerate(["cheap", "Oak  Table", "oak table", "pine table"]):
        [ad] = api.slot({"q": q, "ip": f"10.0.{n}.1"})
        api.open(ad["impressionUrl"]), api.open(ad["clickUrl"])
    key = cli.json("keys", "create", "--role", "merchant", "--comp", "Velo")["key"]
    rows = Api(site.worker().target, key).get("/v1/reports/search-terms")["rows"]
    assert [(row["query"], row["keyword"], row["clicks"], row["spend"]) for row in rows] == [
        ("oak table", "[oak table]", 2, "6.00"),
        ("cheap", "cheap", 1, "0.10"),
    ]
    assert len(cli.json("report", "search-terms")["rows"]) == 3


@pytest.mark.parametrize(
    "keywords",
    [
        ['"oak'],
        ["!!"],
        [{"price": "1"}],
        [{"text": "oak", "price": "-1"}],
        [f"w{n}" for n in range(1001)],
    ],
)
def test_bad_keywords_are_refused(api, keywords):
    reply = api.call("PUT", "/v1/campaigns/oak", {"comp": "Velo", "keywords": keywords})

    assert (reply.status, reply.json["field"]) == (422, "keywords")


def test_keywords_as_a_cell_of_a_file_holds_them(api):
    saved = api.campaign("oak", keywords='oak table=0.80; "oak desk", [pine]')

    assert saved["keywords"] == [{"text": "oak table", "price": "0.80"}, '"oak desk"', "[pine]"]


def test_the_advisors_keywords_are_adopted_in_one_step(site, api):
    api.campaign("shop", ads=["desk"], price="1", keywords=["lamp"])
    api.events(
        *(
            {"userId": n, "adId": "desk", "type": kind, "query": "oak desk", "orderId": n}
            for n in range(6)
            for kind in ("search", "click", "purchase")
        )
    )
    api = site.build()

    answers = [
        api.ok("POST", "/v1/campaigns/shop/adopt-keywords", {"match": "phrase"}) for _ in "12"
    ]

    assert [answer["adopted"] for answer in answers] == [['"oak desk"'], []]
    assert api.get("/v1/campaigns/shop")["keywords"] == ["lamp", '"oak desk"']
    assert api.get("/v1/merchants/Velo/keywords")["keywords"][0]["status"] == "adopted"
    assert api.call("POST", "/v1/campaigns/shop/adopt-keywords", {"queries": ["x"]}).status == 422
