"""Parquet and xlsx, whose cells have types."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any
from zipfile import BadZipFile

from adtarget.domain.errors import Problem
from adtarget.ingest.header import SEARCHED_ROWS, Cells, find_header, to_records
from adtarget.ingest.records import FileSchema, Options, Reading


def read_parquet(file: IO[bytes], schema: FileSchema, options: Options) -> Reading:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[tuple[int, Cells]]:
        number = 0
        try:
            table = ParquetFile(file)
            yield number, table.schema_arrow.names
            for batch in table.iter_batches(batch_size=10_000):
                for cells in zip(*map(_column, batch.columns), strict=True):
                    number += 1
                    yield number, [_value(cell) for cell in cells]
        except pyarrow.ArrowException as error:
            raise Problem(f"this is not a whole Parquet file: {error}") from None

    return _read("Parquet", rows(), schema, options)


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


def _column(column: Any) -> Iterable[object]:
    import pyarrow

    if column.type == pyarrow.float32():
        # By way of text, since 0.1 widened to 64 bits is no longer 0.1.
        column = column.cast("string").cast("float64")
    elif pyarrow.types.is_timestamp(column.type):
        column = column.cast(pyarrow.timestamp("ms", column.type.tz), safe=False)
    values: list[object] = column.to_pylist()
    return values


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
        # One missing value turns a whole column of ids into floats.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    if isinstance(cell, date):
        return cell.isoformat()
    return format(cell, "f") if isinstance(cell, Decimal) else cell
