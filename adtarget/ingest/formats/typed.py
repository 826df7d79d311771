"""Parquet and xlsx, whose cells have types."""

import shutil
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import BadZipFile

from adtarget.domain.errors import Problem
from adtarget.ingest.header import SEARCHED_ROWS, Cells, find_header, to_records
from adtarget.ingest.records import FileSchema, Options, Reading


def read_parquet(file: IO[bytes], schema: FileSchema, options: Options) -> Reading:
    return _read("Parquet", enumerate(_parquet_rows(file)), schema, options)


def read_xlsx(file: IO[bytes], schema: FileSchema, options: Options) -> Reading:
    """The first sheet that has the required columns."""
    from openpyxl import load_workbook

    try:
        book = load_workbook(file, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError) as error:
        raise Problem(f"this is not an xlsx workbook: {error}") from None
    problems = []
    for sheet in book.worksheets:
        # Some programs write a wrong size, which would cut the sheet short.
        sheet.reset_dimensions()
        rows = enumerate(([_sheet_value(cell) for cell in row] for row in sheet.iter_rows()), 1)
        try:
            return _read(f'xlsx, sheet "{sheet.title}"', rows, schema, options)
        except Problem as error:
            problems.append(error)
    raise problems[0]


def _read(
    name: str, rows: Iterator[tuple[int, Cells]], schema: FileSchema, options: Options
) -> Reading:
    head = list(islice(rows, SEARCHED_ROWS))
    index, header = find_header(head, schema, options)
    body = chain(head[index + 1 :] if header.cells else head, rows)
    return header.reading(name, to_records(header, body))


def _parquet_rows(file: IO[bytes]) -> Iterator[Cells]:
    """The columns' names, and then each row."""
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect() as db:
        # DuckDB opens files by name, and an upload or standard input has none.
        path = Path(folder, "input.parquet")
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            table = db.read_parquet(str(path))
            # `table.columns` would rename a repeated column, which must be reported instead.
            fields = db.execute("SELECT name, num_children FROM parquet_schema(?)", [str(path)])
            yield _top_level_names(fields.fetchall()[1:])
            columns = (_select(f"#{n}", str(kind)) for n, kind in enumerate(table.types, 1))
            result = db.execute(f"SELECT {', '.join(columns)} FROM read_parquet(?)", [str(path)])
            while rows := result.fetchmany(10_000):
                yield from ([_value(cell) for cell in row] for row in rows)
        except duckdb.Error as error:
            cause = str(error).replace(f" '{path}'", "")
            raise Problem(f"this is not a whole Parquet file: {cause}") from None


def _top_level_names(fields: list[tuple[str, int | None]]) -> list[str]:
    """A Parquet schema lists each field, followed by the fields nested in it."""
    names, nested = [], 0
    for name, children in fields:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names


def _select(column: str, kind: str) -> str:
    if kind == "FLOAT":
        # Through text, since a 32-bit 0.1 widened to 64 bits is no longer 0.1.
        return f"{column}::VARCHAR::DOUBLE"
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"replace(strftime({column}, '%Y-%m-%dT%H:%M:%S.%g+00:00'), '.000', '')"
    if kind in ("TIMESTAMP", "TIMESTAMP_NS"):
        return f"date_trunc('millisecond', {column}::TIMESTAMP)"
    # DuckDB needs pytz to give Python a time with a zone, even inside a list or a struct.
    return f"{column}::VARCHAR" if "TIME ZONE" in kind else column


def _sheet_value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format:
        return value.date().isoformat()
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return _value(value)


def _value(cell: object) -> object:
    if isinstance(cell, float):
        if cell != cell:
            return None
        # Tools such as pandas save a column of ids as floats if one value is missing.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, date):
        return cell.isoformat()
    return format(cell, "f") if isinstance(cell, Decimal) else cell
