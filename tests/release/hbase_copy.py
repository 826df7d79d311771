"""Copies the frozen SQLite store into HBase cell by cell, with none of the product's code.

The release wrote the same cells to both stores, so this is what it would have left in HBase.
"""

import sqlite3
import time
from contextlib import closing
from itertools import groupby
from urllib.parse import urlsplit

import happybase


def copy_to_hbase(path, url):
    address = urlsplit(url)
    with (
        closing(sqlite3.connect(path)) as db,
        closing(happybase.Connection(address.hostname, address.port)) as hbase,
    ):
        for (table,) in db.execute("SELECT DISTINCT name FROM families").fetchall():
            # Cells dated in the past would be hidden by the deletes of earlier tests. So HBase
            # dates them, and each row's cells are sent in the order in which they were written.
            cells = db.execute(
                "SELECT dense_rank() OVER (PARTITION BY key ORDER BY ts) AS turn, key, col, value"
                f' FROM "{table}" ORDER BY turn'
            ).fetchall()
            for _, together in groupby(cells, lambda cell: cell[0]):
                rows = {}
                for _, key, column, value in together:
                    rows.setdefault(key, {})[column] = value
                with hbase.table(table).batch() as batch:
                    for key, row in rows.items():
                        batch.put(key, row)
                time.sleep(0.002)
