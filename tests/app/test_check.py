import pytest


@pytest.mark.both_stores
def test_check_finds_a_lost_row_and_repair_rebuilds_it(site, api, cli):
    for ip in ("1.1.1.1", "2.2.2.2", "3.3.3.3"):
        api.click(ip=ip, adId="sofa", time="20130623172900", link="/a", ipArea="Shanghai")
    before = cli.rows("USER")
    site.store.delete("USER", [b"1.1.1.1"])
    site.type_in("USER", "2.2.2.2", actionProperty__recent="{")

    found = cli.json("check", status=1)
    assert "1.1.1.1" in found["examples"]
    assert "3.3.3.3" not in found["examples"]

    cli("check", "--repair")
    assert cli.json("check")["clean"]
    assert cli.rows("USER") == before


def test_a_typed_click_is_counted_and_kept(site, api, cli):
    api.click(ip="1.1.1.1", adId="sofa", time="20130623172900")
    site.type_in("USER", "1.1.1.1", actionProperty__adId="sedan")

    assert cli.json("check", "--repair")["typedByHand"] == 1
    assert cli.cells("USER", "1.1.1.1")["adId"] == "sedan"
