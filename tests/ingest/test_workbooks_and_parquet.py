from datetime import UTC, datetime

import pytest

from tests.support.files import parquet, upload, workbook, zipped

HEADER = ["adId", "adHy", "adMoney", "comp"]
TWO_SHEETS = workbook(
    Spring=[HEADER, ["lamp", "Home", 1, "Shop"]], Summer=[HEADER, ["fan", "Home", 1, "Shop"]]
)


def test_the_sheets_not_read_are_named_and_one_can_be_chosen(cli):
    account = cli.json("import", "ads", "-", input=TWO_SHEETS)

    assert account["warnings"] == ['the sheet "Spring" was read, and these were not: "Summer"']
    assert list(cli.rows("ADVERT")) == ["lamp"]

    cli("import", "ads", "-", "--sheet=summer", input=TWO_SHEETS)
    assert list(cli.rows("ADVERT")) == ["fan", "lamp"]

    error = cli("import", "ads", "-", "--sheet=Sumer", input=TWO_SHEETS, status=1).stderr
    assert 'did you mean "Summer"?' in error


def test_a_sheet_can_be_chosen_in_the_console(api, cli):
    assert 'these were not: "Spring"' in upload(api, TWO_SHEETS, sheet="2")
    assert list(cli.rows("ADVERT")) == ["fan"]


def test_an_end_at_midnight_stays_there_if_its_cell_shows_the_time(cli):
    midnight = datetime.fromisoformat("2030-01-31")
    rows = [[*HEADER, "end"], *([ad, "Home", 1, "Shop", midnight] for ad in "ab")]
    book = workbook({"E2": "YYYY-MM-DD HH:MM", "E3": "[$-zh-CN]yyyy/m/d"}, Ads=rows)

    cli("import", "ads", "-", input=book)

    assert cli.cells("ADVERT", "a")["end"] == "2030-01-31T00:00:00Z"
    assert cli.cells("ADVERT", "b")["end"] == "2030-01-31T23:59:59Z"


@pytest.mark.parametrize(
    ("member", "name"), [("word/document.xml", "a Word document"), ("ads.csv", "a zip archive")]
)
def test_a_zip_file_that_is_no_workbook_is_named(api, member, name):
    assert f"this is {name}" in upload(api, zipped({member: "adId"}))


def test_int96_times_are_in_utc_whatever_the_zone(cli):
    columns = {"ip": ["1.1.1.1"], "adId": ["a"], "time": [datetime(2013, 6, 23, 17, tzinfo=UTC)]}
    file = parquet(columns, use_deprecated_int96_timestamps=True)

    cli("replay", "-", input=file, ADTARGET_TIMEZONE="Asia/Tokyo")

    assert cli.cells("USER", "1.1.1.1")["time"] == "20130623170000"


def test_text_stored_as_binary_is_text(cli):
    columns = {"adId": ["家具".encode(), b"\xff"], "tags": [[b"oak"], []], "adMoney": [b"0.5"] * 2}

    cli("import", "ads", "-", "--set=adHy=x", "--set=comp=y", input=parquet(columns), status=3)

    [ad] = cli.rows("ADVERT").items()
    assert (ad[0], ad[1]["adProperty:tags"], ad[1]["adProperty:adMoney"]) == ("家具", "oak", "0.5")
