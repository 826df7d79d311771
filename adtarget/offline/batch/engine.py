"""Runs the queries of `sql/`. Each result is a Parquet table that later queries can name."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import sqlglot
from sqlglot import exp

from adtarget.offline.batch.copying import Range, copy_range, write_rows
from adtarget.storage.tables.ledger import Ledger
from adtarget.visitors.erasure_filter import ErasureFilter

Columns = dict[str, Any]


class Engine:
    """On DuckDB. Results are read back through DuckDB whichever engine made them."""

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
        self._db.read_parquet(f"{folder}/*.parquet").create_view(name)

    def load(self, name: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
        folder = self._new_folder(name)
        write_rows(folder / "0.parquet", pa.schema(columns), rows)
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
        table = self._db.sql(query).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    def groups(self, table: str, key: str, order: str) -> Iterator[tuple[Any, Columns]]:
        """The table's rows for each value of a column, streamed, as an array for each column."""
        query = f"SELECT * FROM {table} ORDER BY {key}, {order}"
        rest: Columns = {}
        for batch in self._db.cursor().sql(query).to_arrow_reader(500_000):
            held = {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.schema.names}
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

    def _write(self, query: str, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._db.sql(query).write_parquet(str(folder / f"{next(self._serials)}.parquet"))

    def _new_folder(self, name: str) -> Path:
        self._folders[name] = self.scratch / f"{next(self._serials)}-{name}"
        return self._folders[name]
