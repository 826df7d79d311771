"""Fields of the user's own pass through to answers, and only those that are meant to."""

import pytest

from tests.support.console import Console

IP = "11.11.11.1"
REQUIRED = ("--set=adHy=Home", "--set=adMoney=1", "--set=comp=Shop")


def custom(api):
    return api.get("/v1/ads/sofa").get("custom")


def test_they_reach_every_keyed_answer_but_not_the_tag(api):
    api.ad("sofa", url="https://shop.example/", custom={"price": 9.5, "brand": "Oakline"})

    answers = [api.push(ip=IP)["ads"], api.slot(placement="top"), api.get("/v1/ads")["ads"]]

    assert [ads[0]["custom"] for ads in answers] == [{"brand": "Oakline", "price": "9.5"}] * 3
    page = api.open("/serve").text
    assert "sofa" in page and "Oakline" not in page


def test_patch_merges_them_one_by_one_and_put_replaces_them(api):
    api.ad("sofa", custom={"price": "9", "brand": "Oakline", "size": "L"})

    api.ok("PATCH", "/v1/ads/sofa", {"custom": {"price": "8", "size": None}})
    api.ok("PATCH", "/v1/ads/sofa", {"title": "Sofa"})
    assert custom(api) == {"brand": "Oakline", "price": "8"}

    api.ad("sofa", custom={"size": "M"})
    assert custom(api) == {"size": "M"}

    api.ok("PATCH", "/v1/ads/sofa", {"custom": None})
    assert custom(api) is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("red", "must be an object"),
        ({"a b": "1"}, "a name is up to 64"),
        ({"a": ["1"]}, '"a" that must be text'),
        ({"a": "x" * 1025}, "longer than 1,024 bytes"),
        ({f"a{n}": n for n in range(33)}, "over 32 fields"),
    ],
)
def test_the_limits_are_named(api, given, cause):
    api.ad("sofa")

    reply = api.call("PATCH", "/v1/ads/sofa", {"custom": given})

    assert (reply.status, reply.json["field"]) == (422, "custom")
    assert cause in reply.json["error"]


def test_a_file_passes_on_what_shoppers_see_and_what_is_asked_for(api, cli):
    text = (
        "adId,Price,Brand,Cost price,Colour,custom.size,Notes,Budgte\nsofa,9,Oak,4,red,L,soft,5\n"
    )
    flags = ("--keep=Colour,weight", "--map=custom.feel=Notes")

    result = cli("import", "ads", "-", *REQUIRED, *flags, input=text)

    assert custom(api) == {
        "price": "9",
        "brand": "Oak",
        "Colour": "red",
        "size": "L",
        "feel": "soft",
    }
    for warning in ('not read: "Cost price"', 'did you mean "budget"', 'no column "weight"'):
        assert warning in result.stderr


def test_a_price_that_is_the_bid_or_too_long_is_not_passed_on(api, cli):
    text = f"adId,adHy,comp,Price,Brand\nsofa,Home,Shop,0.20,{'x' * 2000}\n"

    result = cli("import", "ads", "-", "--map=adMoney=Price", input=text)

    assert custom(api) is None
    assert "custom.brand was not read, since it is longer" in result.stderr


@pytest.mark.both_stores
def test_a_typed_column_passes_only_with_the_prefix_and_never_stops_its_ad(site, api, cli):
    api.ad("sofa")
    typed = {"custom.brand ": " Oak", "custom.story": "x" * 2000, "cost": "4", "custom": "mine"}
    site.type_in("ADVERT", "sofa", **{f"adProperty:{name}": v for name, v in typed.items()})

    assert site.worker().push(ip=IP)["ads"][0]["custom"] == {"brand": "Oak"}

    api.ad("sofa")
    assert custom(api) is None
    assert {"cost": "4", "custom": "mine"}.items() <= cli.cells("ADVERT", "sofa").items()


def test_they_survive_an_export_whether_it_is_restored_or_imported(site, api, cli, tmp_path):
    api.ad("sofa", custom={"price": "9", "颜色": "红"})
    cli("export", tmp_path / "export")

    for command in (("restore", "export"), ("import", "ads", "export/ads.jsonl")):
        site.empty().cli(*command[:-1], tmp_path / command[-1])
        assert custom(api) == {"price": "9", "颜色": "红"}


def test_the_consoles_form_keeps_them(api):
    saved = api.ad("sofa", status="paused", pausedBy="feed", custom={"size": '24"'})

    Console(api).get("/ad?id=sofa").press("Save", title="Sofa")

    assert api.get("/v1/ads/sofa") == saved | {"title": "Sofa"}
