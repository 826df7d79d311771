"""Parquet. Only the columns that give a field are unpacked."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from adtarget.domain import limits
from adtarget.domain.errors import Problem
from adtarget.ingest.formats.cells import plain_value
from adtarget.ingest.header import header_of, read_table
from adtarget.ingest.records import Cells, Options, Reading
from adtarget.ingest.schema import FileSchema

# Longer text is refused anyway. Cutting it first keeps a batch of such rows small.
_LONGEST_TEXT = 2 * limits.TEXT_BYTES


def read(file: IO[bytes], schema: FileSchema, options: Options) -> Reading:
    def steps() -> Iterator[Any]:
        """The header and then each row, in one generator so that the file stays open between."""
        with _opened(file) as (db, path):
            stored = _top_level_columns(db, path)
            header = header_of([name for name, _ in stored], schema, options)
            yield header
            read = set(header.positions.values())
            yield from _rows(db, path, [kind for _, kind in stored], read)

    rows = steps()
    return read_table("Parquet", next(rows), enumerate(rows, 1), schema, options)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[tuple[Any, str]]:
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect() as db:
        # DuckDB opens files by name, and an upload or standard input has none.
        path = Path(folder, "input.parquet")
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield db, glob.escape(str(path))
        except duckdb.Error as error:
            cause = str(error).replace(f" '{path}'", "")
            raise Problem(f"this is not a whole Parquet file: {cause}") from None


def _top_level_columns(db: Any, path: str) -> list[tuple[str, str | None]]:
    """Each one's name and stored type. A query would rename a repeated column, and hide it."""
    fields = db.execute("SELECT name, type, num_children FROM parquet_schema(?)", [path]).fetchall()
    # After the root, the schema lists each field, followed by the fields nested in it.
    columns, nested = [], 0
    for name, stored_type, children in fields[1:]:
        if nested:
            nested -= 1
        else:
            columns.append((name, stored_type))
        nested += children or 0
    return columns


def _rows(db: Any, path: str, stored_types: list[str | None], read: set[int]) -> Iterator[Cells]:
    types = zip(db.read_parquet(path).types, stored_types, strict=False)
    columns = (
        _select(f"#{n + 1}", str(kind), stored) if n in read else "NULL"
        for n, (kind, stored) in enumerate(types)
    )
    result = db.execute(f"SELECT {', '.join(columns)} FROM read_parquet(?)", [path])
    while rows := result.fetchmany(1000):
        yield from ([plain_value(cell) for cell in row] for row in rows)


def _select(column: str, kind: str, stored_type: str | None) -> str:
    if kind == "VARCHAR":
        return f"substring({column}, 1, {_LONGEST_TEXT})"
    if kind == "BLOB":
        return f"{column}[:{_LONGEST_TEXT}]"
    if kind == "FLOAT":
        # Through text, since a 32-bit 0.1 widened to 64 bits is no longer 0.1.
        return f"{column}::VARCHAR::DOUBLE"
    # Spark and Hive write INT96 times in UTC, though the file does not say so.
    if kind == "TIMESTAMP WITH TIME ZONE" or stored_type == "INT96":
        return f"replace(strftime({column}, '%Y-%m-%dT%H:%M:%S.%g+00:00'), '.000', '')"
    if kind in ("TIMESTAMP", "TIMESTAMP_NS"):
        return f"date_trunc('millisecond', {column}::TIMESTAMP)"
    # DuckDB needs pytz to give Python a time with a zone, even inside a list or a struct.
    return f"{column}::VARCHAR" if "TIME ZONE" in kind else column
