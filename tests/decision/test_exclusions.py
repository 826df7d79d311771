"""What a push leaves out because of its parameters, the visitor's purchases or their place."""

import pytest

from tests.support.clock import Now

IP = "11.11.11.1"


def test_exclude_takes_commas_unless_an_ad_has_that_very_id(api):
    for ad_id in ("a", "b", "c", "b,c"):
        api.ad(ad_id, title=f"Ad {ad_id}!", url="https://shop.example/")
    many = ",".join(f"ad-{n}" for n in range(100))

    assert api.push(ip=IP, exclude="a, b").ids == ["b,c", "c"]
    assert api.push(ip=IP, exclude="b,c").ids == ["a", "b", "c"]
    assert api.push(ip=IP, exclude=[f"{many},a", "c"]).ids == ["b", "b,c"]
    assert "Ad a!" in api.open("/serve").text
    assert "Ad a!" not in api.open("/serve?exclude=a,b").text


def test_several_industries_may_be_asked_for(site, api):
    for ad_id, industry, money in [("sofa", "Home", 1), ("car", "Cars", 3), ("doll", "Toys", 2)]:
        api.ad(ad_id, industry, money)
    clicked = ["sofa"] * 3 + ["doll"] * 2 + ["car"]
    api.events(*({"userId": n, "adId": ad_id} for n, ad_id in enumerate(clicked)))
    api = site.build()

    for both in (["home", "Cars", "CARS"], "Home,Cars"):
        assert api.push(ip=IP, adHy=both).ids == ["car", "sofa"]
        assert api.push(ip=IP, adHy=both, strategy="popular").ids == ["sofa", "car"]
        assert [ad["adId"] for ad in api.get("/v1/ads", adHy=both)["ads"]] == ["car", "sofa"]


def test_a_product_just_bought_is_left_out_for_a_time_except_by_industry(site):
    now = Now()
    api = site.worker(now=now)
    api.ad("sofa", adMoney="9")
    api.ad("bed")
    api.events(*({"userId": "ann", "adId": "sofa", "type": kind} for kind in ("click", "purchase")))

    for strategy in ("best", "interests", "popular"):
        push = api.push(userId="ann", strategy=strategy, explain="true")
        assert (push.ids, push["dropped"]) == (["bed"], [{"adId": "sofa", "rule": "bought"}])
    assert "sofa" in api.push(userId="ann").ids
    assert "sofa" in api.push(userId="bob", strategy="best").ids

    def is_pushed(**settings):
        return "sofa" in site.worker(now=now, **settings).push(userId="ann", strategy="best").ids

    assert is_pushed(ADTARGET_BOUGHT_DAYS="0")
    now.advance(6 * 86400)
    assert not is_pushed(ADTARGET_INTEREST_DAYS="1")
    now.advance(2 * 86400)
    assert is_pushed()
    assert not is_pushed(ADTARGET_BOUGHT_DAYS="30")


def test_a_product_that_was_returned_is_pushed_again(api):
    api.ad("sofa")
    purchase = {"userId": "ann", "adId": "sofa", "type": "purchase"}
    api.events(purchase | {"ip": IP, "time": api.app.clock.now() - 60_000})
    assert api.push(userId="ann", strategy="best").ids == []

    api.events(purchase | {"quantity": -1})

    assert api.push(userId="ann", strategy="best").ids == ["sofa"]


def test_the_everyday_names_of_countries_match(api):
    names = {
        "Russia": "RU",
        "Turkey": "TR",
        "Reunion": "REU",
        "UAE": "AE",
        "U.S.A.": "US",
        "the Netherlands": "NL",
        "Cote d'Ivoire": "CI",
        "South Korea": "KR",
        "中国": "CN",
        "Trinidad & Tobago": "TT",
        "St Lucia": "LC",
        "Republic of Austria": "AT",
        "uk": "GB",
    }
    for name in names:
        assert "warnings" not in api.ad(name, countries=[name])

    for name, code in names.items():
        assert api.push(ip=IP, ipCountry=code).ids == [name]


def test_stop_words_alone_match_nothing(api):
    api.ad("sofa", title="The sofa for your home")
    api.ad("lamp", title="The lamp")

    push = api.push(ip=IP, strategy="text", q="the", fallback="false")

    assert push.ids == []
    assert push["warnings"] == ['"the" has only stop words or punctuation, so it matches no ad']
    assert api.push(ip=IP, strategy="text", q="The lamps for you").ids == ["lamp"]
    assert api.get("/v1/ads", q="for your")["total"] == 0


@pytest.mark.parametrize("header", ["Sec-GPC", "DNT"])
def test_a_privacy_signal_that_is_sent_twice_is_honoured(api, header):
    api.ad("sofa")
    api.click(ip=IP, adId="sofa")

    def last_click(*values):
        headers = [("Authorization", f"Bearer {api.key}"), *((header, one) for one in values)]
        return api.target.test_client().get(f"/v1/push?ip={IP}", headers=headers).json["lastClick"]

    assert last_click("1", "1") is None
    assert last_click("0", "0")["adId"] == "sofa"
