"""Input past a limit is refused with its cause and its place."""

import gzip
import json

import pytest

from tests.support.files import parquet, with_sheet_changed, workbook

DEEP = '{"a":' * 1000 + "1" + "}" * 1000
DEEP_LIST = "[" * 1000 + "]" * 1000
MIB = 2**20


@pytest.mark.parametrize("field", ["adId", "time", "quantity", "consent"])
def test_a_deeply_nested_value_is_refused_when_posted(api, field):
    event = json.dumps({"ip": "1.1.1.1", "adId": "a"} | {field: "?"}).replace('"?"', DEEP)

    click = api.call("POST", "/v1/clicks", data=event)
    batch = api.call("POST", "/v1/events", data=f'{{"events": [{event}]}}')

    assert (click.status, click.json["field"]) == (422, field)
    assert batch.json["rejected"][0]["error"].startswith(field)


@pytest.mark.parametrize("field", ["adId", "adMoney", "end", "tags"])
def test_a_deeply_nested_value_is_refused_in_an_ad(api, field):
    ad = json.dumps({"adHy": "x", "adMoney": 1, "comp": "y"} | {field: "?"}).replace('"?"', DEEP)

    assert api.call("PUT", "/v1/ads/a", data=ad).status == 422


@pytest.mark.parametrize("deep", [DEEP, DEEP_LIST], ids=["objects", "lists"])
@pytest.mark.parametrize("command", ["replay", "replay --dry-run", "import ads"])
def test_a_deeply_nested_value_costs_a_file_one_row(site, cli, command, deep):
    others = '"ip": "1.1.1.1", "time": 1372008540, "adHy": "x", "adMoney": 1, "comp": "y"'
    text = f'{{"adId": {deep}, {others}}}\n{{"adId": "a", {others}}}\n'

    rejects = site.folder / "rejects.csv"
    result = cli(*command.split(), "-", "--rejects", rejects, input=text, status=3)

    assert "line 1: adId" in result.stderr
    assert "must be text" in rejects.read_text()


BOOK = workbook(Ads=[["adId", "title"], ["lamp", 77], ["rug", "Rug"]])
DAMAGE = {
    "the cell B2 in xl/worksheets/sheet1.xml is longer than 1,048,576 bytes": lambda xml: (
        xml.replace(b't="n"><v>77<', b't="str"><v>' + b"x" * 3 * MIB + b"<")
    ),
    "xl/worksheets/sheet1.xml unpacks to": lambda xml: xml.replace(
        b"<sheetData>", b"<sheetData>" + (b"<!---->" + b" " * (MIB // 2)) * 70
    ),
    'sheet "Ads": the row after row 2 has a number over 1,048,576': lambda xml: xml.replace(
        b'<row r="3"', b'<row r="1100000"'
    ),
    'sheet "Ads" is damaged or cut short after row 2': lambda xml: xml[: xml.index(b'r="B3"')],
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_workbook_past_the_limits_is_refused(cli, message):
    book = with_sheet_changed(BOOK, DAMAGE[message])

    flags = ("--set=adHy=x", "--set=adMoney=1", "--set=comp=y")
    assert message in cli("import", "ads", "-", *flags, input=book, status=1).stderr
    assert cli.rows("ADVERT") == {}


def test_an_unused_parquet_column_is_never_unpacked(cli):
    """Its bytes are spoilt here, so unpacking it would fail, as it does for one too large."""
    columns = {"userId": ["ann"], "notes": ["unused"], "friendId": ["bob"]}
    file = parquet(columns, compression="none", write_statistics=False)
    spoilt = file.replace(b"\x06\x00\x00\x00unused", b"\xff\xff\xff\x7funused")

    assert spoilt != file
    assert cli.json("import", "friends", "-", input=spoilt)["stored"] == 1


def test_a_file_of_huge_rejected_rows_is_given_up(cli):
    file = gzip.compress(b"ip,adId,time\n" + (b"1.1.1.1," + b"a" * 300_000 + b",1\n") * 80, 1)

    error = cli("replay", "-", input=file, status=1).stderr

    assert "reading stopped at line 57" in error
    assert 'line 2: adId "aaa' in error


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("ip,adId,time", "1.1.1.1,{},1372008540"),
        ("", '{{"ip": "1.1.1.1", "adId": "{}", "time": 1372008540}}'),
        ("", '1.1.1.1 - - [23/Jun/2013:17:29:00 +0000] "GET /?adId={} HTTP/1.1" 302 0'),
    ],
    ids=["csv", "json lines", "access log"],
)
def test_a_line_over_the_limit_is_rejected_by_its_number(cli, header, row):
    lines = [header, *(row.format(ad) for ad in ("a", "x" * 3 * MIB, "b", ""))]

    result = cli("replay", "-", input="\r\n".join(lines), status=3)

    assert json.loads(result.stdout) == {"read": 4, "stored": 2, "duplicate": 0, "rejected": 2}
    assert "line 3: a line is longer than 1,048,576 characters" in result.stderr
    assert "line 5: " in result.stderr


def test_a_line_with_no_end_is_not_read_to_its_end(cli):
    file = gzip.compress(b"userId,friendId\n") + gzip.compress(b"x" * MIB, 1) * 66

    assert "line 2: a line is longer" in cli("import", "friends", "-", input=file, status=1).stderr
