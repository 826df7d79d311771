"""Finds the header of a table, and turns the rows below it into records."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from adtarget.domain.errors import Problem
from adtarget.domain.fields import is_blank
from adtarget.domain.sheets import from_sheet
from adtarget.ingest.records import REJECT_COLUMNS, FileSchema, Options, Reading, Record, column_key

SEARCHED_ROWS = 100

Cells = Sequence[object]


class Header(NamedTuple):
    cells: Cells
    """Empty where the file has no header, and `--map` numbers the columns."""
    positions: dict[str, int]
    """The index of each field's column."""

    @property
    def is_rejects_file(self) -> bool:
        return _is_rejects_header(self.cells)

    def reading(self, file_format: str, records: Iterator[Record]) -> Reading:
        columns = {
            name: str(self.cells[position]).strip() if self.cells else f"column {position + 1}"
            for name, position in self.positions.items()
        }
        ignored = [
            str(cell).strip()
            for position, cell in enumerate(self.cells)
            if position not in self.positions.values() and not is_blank(cell)
        ]
        return Reading(file_format, columns, [] if self.is_rejects_file else ignored, records)


def find_header(
    rows: Sequence[tuple[object, Cells]], schema: FileSchema, options: Options
) -> tuple[int, Header]:
    """Find the first row that names the required fields, and return its index and the header.

    If `--map` gives columns by number, there may be no such row. The result is then the index of
    the widest row, and a header with no cells.
    """
    best_match: tuple[list[str], Cells] | None = None
    for index, (_, cells) in enumerate(rows):
        positions, missing = match_columns(cells, schema, options)
        if not missing and _names_a_column(cells, schema, options):
            _refuse_duplicate_columns(cells, positions, options)
            return index, Header(cells, positions)
        if best_match is None or (len(missing), -len(cells)) < (
            len(best_match[0]),
            -len(best_match[1]),
        ):
            best_match = missing, cells
    if best_match is None:
        raise Problem("the file is empty")
    missing, cells = best_match
    if missing:
        raise missing_columns_error(missing, cells)
    index = next(index for index, row in enumerate(rows) if row[1] is cells)
    return index, Header((), match_columns(cells, schema, options)[0])


def missing_columns_error(missing: Sequence[str], cells: Cells) -> Problem:
    found = ", ".join(str(cell).strip()[:30] for cell in cells[:20] if not is_blank(cell))
    return Problem(
        f"no column for {'; '.join(missing)}. The likeliest header is: {found}. Name a column"
        " with --map FIELD=COLUMN (a name, or a number from 1), or give --set FIELD=VALUE"
    )


def match_columns(
    cells: Cells, schema: FileSchema, options: Options
) -> tuple[dict[str, int], list[str]]:
    """Taking these cells as the header: each field's column, and the required fields not found."""
    names = [column_key(cell) for cell in cells]
    positions: dict[str, int] = {}
    missing = []
    # A file written by --rejects already uses the field names, so --map does not apply to it.
    mapped = {} if _is_rejects_header(cells) else options.columns
    for name, column in mapped.items():
        if column.isdecimal() and 0 < int(column) <= len(cells):
            positions[name] = int(column) - 1
        elif column_key(column) in names:
            positions[name] = names.index(column_key(column))
        else:
            missing.append(f"--map {name}={column}")
    taken = set(positions.values())
    for name in schema.fields:
        if name.lower() in names and name not in mapped and name not in options.constants:
            position = names.index(name.lower())
            if position not in taken:
                positions[name] = position
    known = {*positions, *mapped, *options.constants}
    missing += [" or ".join(group) for group in schema.required if known.isdisjoint(group)]
    return positions, missing


def to_records(header: Header, rows: Iterable[tuple[int, Cells] | Record]) -> Iterator[Record]:
    """Skips empty rows and repeats of the header. A `Record` among the rows is passed on as is."""
    positions = list(header.positions.items())
    width, is_rejects_file = len(header.cells), header.is_rejects_file
    for row in rows:
        if isinstance(row, Record):
            yield row
            continue
        line, cells = row
        count = len(cells)
        if not count or cells == header.cells or (is_blank(cells[0]) and all(map(is_blank, cells))):
            continue
        fields = {name: cells[position] for name, position in positions if position < count}
        if is_rejects_file:
            fields = {name: from_sheet(value) for name, value in fields.items()}
        if count > width > 0 and not all(map(is_blank, cells[width:])):
            problem = "has more values than the header has columns; is a separator unquoted?"
            # Its values may be in the wrong columns, so none is kept as a field.
            yield Record(line, {}, problem, ",".join(map(str, cells)))
        else:
            yield Record(line, fields)


def _is_rejects_header(cells: Cells) -> bool:
    return list(cells[-4:]) == REJECT_COLUMNS


def _names_a_column(cells: Cells, schema: FileSchema, options: Options) -> bool:
    named = {column_key(column) for column in options.columns.values() if not column.isdecimal()}
    return any(column_key(cell) in named or schema.field_named(cell) for cell in cells)


def _refuse_duplicate_columns(cells: Cells, positions: dict[str, int], options: Options) -> None:
    names = [column_key(cell) for cell in cells]
    for name, position in positions.items():
        if names.count(names[position]) > 1 and not options.columns.get(name, "").isdecimal():
            raise Problem(
                f'two columns are named "{cells[position]}"; choose one by its number,'
                f" as in --map {name}={position + 1}"
            )
