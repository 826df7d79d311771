def merchants(api):
    return {ad["adId"]: ad["comp"] for ad in api.get("/v1/ads")["ads"]}


def test_a_merchant_in_another_letter_case_takes_the_existing_spelling(site, api, cli):
    api.ad("bike", comp="Velo")
    api.ad("pump", comp="Other")
    rows = "adId,adHy,adMoney,comp\nlock,x,1,vELO\ntent,x,1,Camp\nstove,x,1,CAMP\n"

    saved = api.ad("bell", comp="velo")
    api.ok("PATCH", "/v1/ads/pump", {"comp": "VELO"})
    cli("import", "ads", site.file("ads.csv", rows))

    assert merchants(site.worker()) == {
        **dict.fromkeys(("bike", "bell", "pump", "lock"), "Velo"),
        **dict.fromkeys(("tent", "stove"), "Camp"),
    }
    assert saved["warnings"] == ['the merchant "velo" was taken as "Velo", which exists']
    assert api.get("/v1/ads", comp="velo")["total"] == 3
    assert cli.json("keys", "create", "--role", "merchant", "--comp", "velo")["comp"] == "Velo"


def test_a_store_that_holds_both_spellings_keeps_both(site, cli):
    for ad_id, comp in {"a": "Velo", "b": "velo"}.items():
        site.type_in(
            "ADVERT", ad_id, adProperty__adHy="x", adProperty__adMoney="1", adProperty__comp=comp
        )
    api = site.worker()
    rows = "adId,adHy,adMoney,comp\na,x,2,Velo\nb,x,2,velo\nd,x,2,velo\n"

    api.ad("b", comp="velo")
    api.ad("c", comp="Velo")
    cli("import", "ads", site.file("ads.csv", rows))

    assert merchants(site.worker()) == {"a": "Velo", "b": "velo", "c": "Velo", "d": "velo"}
    assert [ad["adId"] for ad in api.get("/v1/ads", comp="velo")["ads"]] == ["b"]
