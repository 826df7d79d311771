"""Generated databases, in the shapes of record that each vendor documents."""

import pytest

from tests.support.geoip import database

RECORDS = {
    "MaxMind": {"city": {"names": {"en": "Lyon"}}, "country": {"iso_code": "FR"}},
    "MaxMind, no city": {
        "subdivisions": [{"names": {"en": "Lyon"}}],
        "country": {"iso_code": "FR"},
    },
    "IPinfo": {"city": "Lyon", "region": "Rhône", "country": "FR"},
    "IPinfo, with names": {"region": "Lyon", "country": "France", "country_code": "FR"},
    "ip-location-db": {"city": "", "state1": "Lyon", "country_code": "FR"},
}


@pytest.mark.parametrize("vendor", RECORDS)
def test_nested_and_flat_records_give_the_place(site, cli, vendor):
    api = site.worker(**database(site, RECORDS[vendor]))
    api.ad("sofa", countries=["FR"], url="https://shop.example/")

    api.click(ip="11.11.11.1", adId="sofa")

    cells = cli.cells("USER", "11.11.11.1")
    assert (cells["ipArea"], cells["ipCountry"]) == ("Lyon", "FR")
    assert api.open(api.link(ip="11.11.11.2")).status == 302
    assert api.push(ip="12.12.12.1").ids == []


def test_a_database_with_no_places_is_named_in_a_warning(site, cli):
    env = database(site, {"autonomous_system_number": 64_500}, "Generated-ASN")

    assert "is a Generated-ASN database" in cli("init", **env).stderr
    assert "Warning" not in cli("init", **database(site, RECORDS["IPinfo"])).stderr
