"""However a log was saved, it gives the same events as a clean one."""

import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

CLEAN = "ip,adId,time\n1.2.3.4,007,2013-06-23T17:29:00Z\n1.2.3.5,家具,2013-06-04T07:05:00Z\n"
EVENTS = [("1.2.3.4", "007", 1372008540000), ("1.2.3.5", "家具", 1370329500000)]
LOG = (
    '1.2.3.4 - - [23/Jun/2013:19:29:00 +0200] "GET /c/007?ad_id=007 HTTP/2" 302 0 "-" "A \\"b\\""\n'
    '1.2.3.5 - - [04/Jun/2013:07:05:00 +0000] "GET /c/%E5%AE%B6%E5%85%B7?adId=家具 HTTP/2" 200 1\n'
)


def with_times(first, second):
    return f'ip,adId,time\n1.2.3.4,007,"{first}"\n1.2.3.5,家具,"{second}"\n'


def json_lines(*names):
    return "".join(json.dumps(dict(zip(names, event, strict=True))) + "\n" for event in EVENTS)


def parquet(kind="timestamp[ns]"):
    ips, ads, moments = zip(*EVENTS, strict=True)
    moments = pyarrow.array([moment * 10**6 + 1 for moment in moments], "int64").cast(kind)
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"IP": ips, "ad_id": ads, "time": moments}), file)
    return file.getvalue()


SAVED = {
    "clean": (CLEAN,),
    "tabs": (CLEAN.replace(",", "\t"),),
    "windows": ("\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),),
    "title and empty rows": ("Clicks,,\n\n" + CLEAN.replace("\n", "\n,,\n\n"),),
    "typed header": (CLEAN.replace("ip,adId,time", "IP, Ad ID , TIME_"),),
    "header repeated": (CLEAN.replace("\n1.2.3.5", "\nip,adId,time\n1.2.3.5"),),
    "integer and port": (CLEAN.replace("1.2.3.4", "16909060").replace("1.2.3.5", "1.2.3.5:80"),),
    "nulls": (CLEAN.replace("Z\n", "Z,NULL\n").replace("time", "time,eventId"),),
    "gbk": (CLEAN.encode("gbk"), "--encoding", "gbk"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
    "gzip": (gzip.compress(CLEAN.encode()),),
    "other names": (CLEAN.replace("adId", "Product No"), "--map", "adId=product_no"),
    "no header": (CLEAN.partition("\n")[2], "--map=ip=1", "--map=adId=2", "--map=time=3"),
    "day first": (with_times("23/06/2013 17:29", "04/06/2013 07:05"),),
    "month first": (with_times("6/23/13 5:29 PM", "6/4/13 7:05 AM"),),
    "dotted": (with_times("23.06.2013 17:29:00", "04.06.2013 07:05:00"),),
    "year first": (with_times("2013/6/23 17:29", "2013年6月4日 7:05"),),
    "month names": (with_times("June 23, 2013 17:29", "Tue, 4 Jun 2013 07:05:00 GMT"),),
    "zone": (with_times("20130624012900", "20130604150500"), "--timezone", "Asia/Shanghai"),
    "format": (with_times("1729 23|6|13", "0705 4|6|13"), "--time-format", "%H%M %d|%m|%y"),
    "json lines": (json_lines("ip", "ad_id", "Time"),),
    "json mapped": (json_lines("who", "adId", "time"), "--map", "ip=who"),
    "parquet": (parquet(),),
    "parquet with a zone": (parquet(pyarrow.timestamp("ns", "Asia/Tokyo")), "--timezone=EST"),
    "parquet in gzip": (gzip.compress(parquet()),),
    "access log": (LOG,),
    "ad in the path": (LOG.replace("?ad", "?x"), "--ad-pattern", "/c/([^?]+)"),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_events(embedded, way, piped):
    content, *flags = SAVED[way]

    source = "-" if piped else embedded.file("log", content)
    account = embedded.cli.json("replay", source, *flags, input=content)

    events = [stored.event for stored in embedded.app().ledger.scan()]
    assert account == {"read": 2, "stored": 2, "duplicate": 0, "rejected": 0}
    assert sorted((event.ip, event.ad_id, event.time) for event in events) == EVENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_times("03/04/2024", "03/04/2024"), 'time "03/04/2024" could have its day and month'),
        (with_times("soon", "June 2013"), 'line 2: time "soon" is not'),
        (with_times("23 Jun 2013 17:29 CST", ""), "names its zone ambiguously"),
        (with_times("41448.7284722222", ""), "a spreadsheet's day number"),
        (CLEAN.encode("gbk"), "pass --encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "not a whole gzip file"),
        (parquet()[:-20], "not a whole Parquet file"),
        (CLEAN.replace("time", "when"), "no column for time"),
        (CLEAN.replace("time", "time,Time"), "two columns"),
        ('[{"ip": "1.2.3.4"}]', "one JSON list"),
        ("", "is empty"),
        ("x" * 2**21, "a line is longer"),
    ],
    ids=lambda value: "" if len(value) > 50 or isinstance(value, bytes) else None,
)
def test_a_file_that_cannot_be_read_names_the_cause(embedded, content, message):
    result = embedded.cli("replay", embedded.file("log", content), status=1)

    assert message in result.stderr
    assert embedded.cli.rows("EVENT") == {}


def as_parquet(site, names, columns):
    path = site.folder / "table.parquet"
    pyarrow.parquet.write_table(pyarrow.table(columns, names), path)
    return path


def test_parquet_cells_keep_their_values_whatever_their_types(site, api, cli):
    columns = {
        "extra": [{"seen": [datetime.now(UTC)], "adId": "nested"}],
        "adId": [2**62 + 1],
        "adHy": pyarrow.array(["家具"]).dictionary_encode(),
        "adMoney": pyarrow.array([0.1], "float32"),
        "comp": [7.0],
        "budget": [Decimal("10.50")],
        "tags": [["oak", "home"]],
        "title": [float("nan")],
        "start": [date(2024, 6, 1)],
    }

    cli("import", "ads", as_parquet(site, list(columns), list(columns.values())))

    assert api.get(f"/v1/ads/{2**62 + 1}") == {
        "adId": str(2**62 + 1),
        "adHy": "家具",
        "adMoney": "0.1",
        "comp": "7",
        "budget": "10.50",
        "tags": ["oak", "home"],
        "start": "2024-06-01T00:00:00Z",
    }


def test_a_parquet_file_with_a_column_twice_is_refused(site, cli):
    path = as_parquet(site, ["ip", "adId", "time", "Time"], [["1.2.3.4"], ["a"], [1], [2]])

    assert "two columns" in cli("replay", path, status=1).stderr


def test_no_row_is_dropped(embedded):
    rows = [f"1.2.3.4,#{n},{1372008540 + n},/" for n in range(30_000)]
    rows += ['1.2.3.4,a,1372008540,"/a,b"', '1.2.3.4,b,1372008540,"/open', "1.2.3.4,c,1372008540,/"]
    file = embedded.file("log.csv", "\n".join(["Clicks,,", "ip,adId,time,link", *rows]))

    result = embedded.cli("replay", file, status=3)

    assert json.loads(result.stdout)["stored"] == 30_002
    assert "line 30004: the row has a quote that is never closed" in result.stderr


def test_lines_of_an_access_log_that_are_no_clicks_are_accounted_for(embedded):
    others = LOG.replace("?ad", "?x").replace(" 200 ", " 404 ") + LOG.replace("GET", "HEAD")

    account = embedded.cli.json("replay", embedded.file("log", LOG + others + "noise\n"), status=3)

    assert account == {"read": 7, "stored": 2, "duplicate": 0, "rejected": 5}


@pytest.mark.parametrize(
    ("written", "flags", "read"),
    [
        (["11,11", "1,250"], [], ["11.11", "1.250"]),
        (["1.234,5", "1.250"], [], ["1234.5", "1250"]),
        (["$0.50", "1,250"], [], ["0.50", "1250"]),
        (["2", "1,250"], ["--decimal", ","], ["2", "1.250"]),
        (["2", "1,250"], [], ["2"]),
    ],
)
def test_a_decimal_mark_is_told_from_the_file_or_asked_for(embedded, written, flags, read):
    rows = "".join(f"ad{n};x;{money};y\n" for n, money in enumerate(written))
    file = embedded.file("ads.csv", "adId;adHy;adMoney;comp\n" + rows)

    embedded.cli("import", "ads", file, *flags, status=0 if len(read) == 2 else 3)

    assert [row["adProperty:adMoney"] for row in embedded.cli.rows("ADVERT").values()] == read


def test_quantities_are_read_as_ledgers_and_databases_write_them(embedded):
    written = ["(2)", "3-", "\uff11\uff12", "NULL"]
    rows = "".join(f"1.2.3.4,a,{1372008540 + n},{one}\n" for n, one in enumerate(written))

    embedded.cli("replay", "-", input="ip,adId,time,quantity\n" + rows)

    assert {stored.event.quantity for stored in embedded.app().ledger.scan()} == {-2, -3, 12, None}


def test_ads_are_read_from_a_workbook(embedded):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Ads")
    for row in (["Spring"], [], ["Ad ID", "adHy", "adMoney", "comp", "start", "end"]):
        sheet.append(row)
    sheet.append(
        [
            7,
            "Cars",
            0.1 + 0.2,
            "Shop",
            datetime.fromisoformat("2030-01-01 08:00"),
            date(2030, 1, 31),
        ]
    )
    sheet["A4"].number_format = "000"
    book.save(embedded.folder / "ads.xlsx")

    embedded.cli("import", "ads", embedded.folder / "ads.xlsx")

    assert embedded.cli.cells("ADVERT", "007") == {
        "adHy": "Cars",
        "adMoney": "0.3",
        "comp": "Shop",
        "start": "2030-01-01T08:00:00Z",
        "end": "2030-01-31T23:59:59Z",
    }
