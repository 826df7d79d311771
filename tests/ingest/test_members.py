"""`adtarget import segment`."""

import pytest

from tests.support.clock import Now
from tests.support.files import workbook
from tests.support.site import Site
from tests.support.stores import Watched

IP = "11.11.11.1"


def load(site, content, *flags, status=0):
    file = site.file("members", content)
    return site.cli.json("import", "segment", "vip", file, *flags, status=status)


def members(site, **options):
    """Those of a few visitors who are shown a campaign for the segment."""
    api = site.worker(**options)
    api.campaign("deal", price="1", segments=["vip"])
    users = {user for user in ("1", "2", "007", "ann") if api.push(userId=user).ids}
    return users | {ip for ip in (IP, "2001:db8::5") if api.push(ip=ip).ids}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("userId\n1\n007\n", {"1", "007"}),
        ("1\r\n\r\n 007 \r\nann", {"1", "007", "ann"}),
        ('"1",\n"2",\n', {"1", "2"}),
        (f"{IP}\n2001:db8::1\nuser:ann\n".encode("utf-16"), {IP, "2001:db8::5", "ann"}),
        ("Best customers\nName;Customer ID\nAnn;ann\n", {"ann"}),
        (f"IP address\n{IP}\n", {IP}),
        (f"userId,ip\n1,2001:db8::1\n,{IP}\n", {"1", IP}),
        ('{"userId": 2}\n', {"2"}),
        (workbook(Sheet=[[1], [2]]), {"1", "2"}),
    ],
    ids=range(9),
)
def test_a_list_is_read_as_people_save_it(site, content, expected):
    counts = load(site, content)

    assert counts["read"] == counts["stored"] == len(expected)
    assert members(site) == expected


def test_what_is_no_member_is_named(site):
    listed = "email\n11.11.11.300\n10.0.0.0/8\n1.23457E+11\nNULL\n" + "1\n" * 100 + "2,3\n"
    said = site.cli("import", "segment", "vip", "-", input=listed, status=3).stderr

    for cause in ("not as a header", "not one IP", "rounded", "is required", "more values"):
        assert cause in said
    assert "--map" in site.cli("import", "segment", "vip", "-", input="1,a\n2,b", status=1).stderr


@pytest.mark.both_stores
def test_a_second_import_adds_unless_it_is_told_to_replace(site):
    load(site, "1\n2\n")

    assert load(site, "2\nann\nann\n") == {"read": 3, "stored": 1, "duplicate": 2, "rejected": 0}
    load(site, "007\n", "--replace", "--dry-run")
    load(site, "1.1.1.300\n", "--replace", status=1)
    assert members(site) == {"1", "2", "ann"}
    assert load(site, "2\n007\n", "--replace")["duplicate"] == 1
    assert members(site) == {"2", "007"}


def test_a_replacement_that_stops_halfway_drops_no_one(site):
    load(site, "1\n")
    files = site.file("good", "2\n"), site.file("bad", "a,b\n")

    site.cli("import", "segment", "vip", *files, "--replace", status=1)

    assert members(site) == {"1", "2"}


def test_a_segment_that_is_deleted_or_put_afresh_has_none_of_its_old_members(site):
    load(site, "1\n")
    site.api.ok("DELETE", "/v1/segments/vip")
    load(site, "2\n")
    site.api.ok("PUT", "/v1/segments/vip", site.api.get("/v1/segments/vip"))
    assert members(site) == {"2"}

    assert "lost its list" in site.api.ok("PUT", "/v1/segments/vip", {})["warnings"][0]
    assert members(site) == set()
    assert site.api.get("/v1/users/user:2")["userProperty"] == {}


def test_a_segment_with_a_rule_and_a_list_has_the_members_of_both(site):
    site.api.ok("PUT", "/v1/segments/vip", {"all": [{"type": "cart"}]})
    site.api.events({"type": "cart", "userId": "2", "adId": "deal"})

    assert "has a rule too" in load(site, "1\n")["warnings"][0]
    assert members(site) == {"1", "2"}


def test_membership_is_a_readable_cell_that_comes_with_the_one_read(site):
    load(site, "1\n")
    api = site.worker(store=(store := Watched(site.store)))
    api.campaign("deal", price="1", segments=["vip"])
    api.click(userId="1", adId="deal")
    store.calls.clear()

    assert api.slot({"userId": "1"})
    assert store.calls == [("get", "USER")]
    cells = site.cli.cells("USER", "user:1")
    assert cells["segment:vip"] == api.get("/v1/segments/vip")["listed"]
    assert "vip" not in cells["recent"]
    assert api.get("/v1/users/user:1")["userProperty"]["segments"] == ["vip"]


def test_a_list_is_exported_and_erased_with_its_visitor(site, tmp_path):
    load(site, "1\n2\n")
    site.cli("erase", "user:1")

    assert load(site, "1\n2\n", status=3)["rejected"] == 1
    assert list(site.cli.rows("USER")) == ["user:2"]
    site.cli("export", tmp_path / "all")
    copy = Site(tmp_path / "copy")
    copy.cli("restore", tmp_path / "all")
    assert members(copy) == {"2"}
    copy.close()


def test_a_member_outlives_the_retention_of_their_events(site):
    site.worker(now=Now("2020-01-01T00:00:00Z")).click(userId="1", adId="deal")
    load(site, "1\n")

    site.cli("check", "--repair", ADTARGET_RETENTION_DAYS="1")

    assert not site.cli.cells("USER", "user:1").get("adId")
    assert members(site, ADTARGET_RETENTION_DAYS="1") == {"1"}
