"""Public logs load with every line accounted for."""

import csv
import gzip

import pytest

from tests.support.needs import dataset

RETAIL = [
    *("--map=orderId=InvoiceNo", "--map=adId=StockCode", "--map=time=InvoiceDate"),
    *("--map=userId=CustomerID", "--map=ipCountry=Country", "--set=type=purchase"),
]
LOGS = {
    "eshop": ("clicks.csv.gz", [], ["ip", "adId", "time"]),
    "taobao-behaviour": ("events.csv.gz", [], ["userId", "adId", "type", "time"]),
    "filmtrust": ("events.csv.gz", [], ["userId", "adId", "rating", "time"]),
    "online-retail": (
        "online-retail.csv.gz",
        RETAIL,
        ["CustomerID", "InvoiceNo", "StockCode", "Quantity", "InvoiceDate"],
    ),
}


def load_and_count(cli, name):
    file, flags, identity = LOGS[name]
    with gzip.open(dataset(name) / file, "rt") as lines:
        rows = [tuple(row[column] for column in identity) for row in csv.DictReader(lines)]
    timed = [row for row in rows if row[-1]]
    rejected = len(rows) - len(timed)

    account = cli.json("replay", dataset(name) / file, *flags, status=3 if rejected else 0)

    stored = len(set(timed))
    assert list(account.values()) == [len(rows), stored, len(timed) - stored, rejected]
    assert cli.json("check")["events"] == stored


def test_every_line_of_the_smallest_log_is_accounted_for(cli):
    load_and_count(cli, "filmtrust")


@pytest.mark.slow
@pytest.mark.both_stores
@pytest.mark.parametrize("name", LOGS)
def test_every_line_is_accounted_for_on_both_stores(cli, name):
    load_and_count(cli, name)


def test_filmtrusts_links_load(cli):
    assert cli.json("import", "friends", dataset("filmtrust") / "friends.csv")["stored"] == 1853
