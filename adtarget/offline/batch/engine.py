"""Runs the queries of `sql/`. Each result is a Parquet table that later queries can name."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import sqlglot
from sqlglot import exp

from adtarget.offline.batch.copying import Range, copy_range, write_rows
from adtarget.storage.tables.ledger import Ledger
from adtarget.visitors.erasure_filter import ErasureFilter

Columns = dict[str, Any]
"""A NumPy array for each column's name."""

_ROWS_A_BATCH = 500_000


class Engine:
    """Runs queries on DuckDB. `SparkEngine` runs them on Spark, and reads results as here."""

    name = "duckdb"
    parts_a_day = 1

    def __init__(self, scratch: Path, memory_mib: int) -> None:
        self.scratch = scratch
        self._serials = count()
        self._folders: dict[str, Path] = {}
        settings = {"memory_limit": f"{memory_mib}MiB", "temp_directory": str(scratch / "spill")}
        self._db = duckdb.connect(config={**settings, "preserve_insertion_order": False})
        self._db.execute("SET enable_progress_bar = false")

    def copy(self, ledger: Ledger, erasures: ErasureFilter, ranges: Sequence[Range]) -> None:
        for part in ranges:
            copy_range(ledger, erasures, part)

    def attach(self, name: str, folder: Path) -> None:
        self._db.read_parquet(f"{glob.escape(str(folder))}/*.parquet").create_view(name)

    def load(self, name: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
        folder = self._new_folder(name)
        write_rows(folder / "0.parquet", columns, rows)
        self.attach(name, folder)

    def run(
        self, name: str, into: str | None = None, append: bool = False, **parameters: object
    ) -> None:
        """Run `sql/<name>.sql`, written in DuckDB's dialect, with values for its `:parameters`."""
        text = (files("adtarget.offline.batch") / "sql" / f"{name}.sql").read_text()
        query = exp.replace_placeholders(sqlglot.parse_one(text, read="duckdb"), **parameters)
        table = into or name
        folder = self._folders[table] if append else self._new_folder(table)
        self._write(query.sql(self.name, comments=False), folder)
        self.attach(table, folder)

    def rows(self, query: str) -> list[Any]:
        return self._db.execute(query).fetchall()

    def stream(self, query: str) -> Iterator[Any]:
        result = self._db.cursor().execute(query)
        while rows := result.fetchmany(10_000):
            yield from rows

    def columns(self, query: str) -> Columns:
        return self._db.sql(query).fetchnumpy()

    def groups(self, table: str, key: str, order: str) -> Iterator[tuple[Any, Columns]]:
        """The table's rows for each value of a column, streamed, as an array for each column."""
        rest: Columns = {}
        for held in self._batches(f"SELECT * FROM {table} ORDER BY {key}, {order}"):
            held = {name: np.concatenate([rest[name], held[name]]) for name in rest} or held
            keys = held[key]
            starts = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()]
            for start, end in pairwise(starts):
                yield keys[start], {name: column[start:end] for name, column in held.items()}
            rest = {name: column[starts[-1] :] for name, column in held.items()}
        if rest and len(rest[key]):
            yield rest[key][0], rest

    def close(self) -> None:
        self._db.close()

    def _batches(self, query: str) -> Iterator[Columns]:
        """DuckDB gives NumPy a result only whole, so save the result and read it in pieces."""
        path = self.scratch / f"{next(self._serials)}-sorted.parquet"
        self._db.sql(query).write_parquet(str(path))
        saved = self._db.read_parquet(glob.escape(str(path)), file_row_number=True)
        for start in range(0, len(saved), _ROWS_A_BATCH):
            batch = saved.filter(f"file_row_number BETWEEN {start} AND {start + _ROWS_A_BATCH - 1}")
            yield batch.order("file_row_number").select("* EXCLUDE file_row_number").fetchnumpy()
        path.unlink()

    def _write(self, query: str, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._db.sql(query).write_parquet(str(folder / f"{next(self._serials)}.parquet"))

    def _new_folder(self, name: str) -> Path:
        self._folders[name] = self.scratch / f"{next(self._serials)}-{name}"
        return self._folders[name]
