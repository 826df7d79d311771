import json

import pytest

from adtarget.reports.advice.feedback import Mark
from tests.support.site import Site

CLICK = {"ip": "1.1.1.1", "userId": "ann", "adId": "sofa", "eventId": "e1"}


@pytest.fixture
def exported(embedded, tmp_path):
    api = embedded.api
    api.ad("sofa", title="实木", tags=["a,b"])
    api.click(**CLICK)
    api.click(ip="2.2.2.2", adId="sofa")
    api.ok("PATCH", "/v1/users/user:ann", {"interests": ["fantasy"]})
    embedded.cli("replay", embedded.file("log.csv", "userId,adId,time\nbob,bed,1372008540123\n"))
    embedded.type_in("USER", "3.3.3.3", actionProperty__adId="sofa")
    embedded.store.put("ADVERT", {b"odd\xff": {b"adProperty:adHy": b"\xfe", b"adProperty:x": b"1"}})
    embedded.cli("export", tmp_path / "first")
    return tmp_path / "first"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_embedded_to_export_to_hbase_to_export_is_the_same_data(exported, on_hbase, tmp_path):
    on_hbase.cli("restore", exported)
    on_hbase.cli("export", tmp_path / "second")

    assert contents(tmp_path / "second") == contents(exported)
    assert on_hbase.cli.json("check")["events"] == 3
    assert on_hbase.api.push(ip="3.3.3.3").reasons == {"industry"}
    assert not on_hbase.api.click(**CLICK)["stored"]


def test_the_exported_events_can_be_replayed(exported, tmp_path):
    assert Site(tmp_path / "other").cli.json("replay", exported / "events.jsonl")["stored"] == 3


def test_nothing_is_overwritten_and_a_damaged_export_is_refused(exported, embedded, tmp_path):
    assert "not empty" in embedded.cli("export", exported, status=1).stderr
    assert "holds data already" in embedded.cli("restore", exported, status=1).stderr

    (exported / "events.jsonl").write_text("")
    other = Site(tmp_path / "other").cli
    assert "events.jsonl has changed" in other("restore", exported, status=1).stderr
    assert other.rows("ADVERT") == {}


def test_one_visitors_export_holds_theirs_alone(exported, embedded, tmp_path):
    counts = embedded.cli.json("export", tmp_path / "ann", "--visitor", "user:ann")

    assert counts == {"visitors": 1, "events": 1}
    assert json.loads((tmp_path / "ann/events.jsonl").read_text())["eventId"] == "e1"


def test_an_export_holds_the_marks_that_merchants_put_on_suggestions(site, tmp_path):
    site.api.app.feedback.mark("Velo", "products", {"lock": Mark("dismissed", "text")})

    site.cli("export", tmp_path / "export")

    assert "dismissed" in (tmp_path / "export/meta.jsonl").read_text()
