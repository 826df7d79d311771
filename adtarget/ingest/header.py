"""Finds the header of a table, and turns the rows below it into records."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from adtarget.domain.errors import Problem
from adtarget.domain.fields import is_blank
from adtarget.domain.sheets import from_sheet
from adtarget.ingest.records import REJECT_COLUMNS, FileSchema, Options, Reading, Record, plain

SEARCHED_ROWS = 100

Cells = Sequence[object]


class Header(NamedTuple):
    cells: Cells
    """Empty where the file has no header, and `--map` numbers the columns."""
    places: dict[str, int]

    @property
    def is_of_rejects(self) -> bool:
        return _is_of_rejects(self.cells)

    def reading(self, file_format: str, records: Iterator[Record]) -> Reading:
        columns = {
            name: str(self.cells[place]).strip() if self.cells else f"column {place + 1}"
            for name, place in self.places.items()
        }
        ignored = [
            str(cell).strip()
            for place, cell in enumerate(self.cells)
            if place not in self.places.values() and not is_blank(cell)
        ]
        return Reading(file_format, columns, [] if self.is_of_rejects else ignored, records)


def find_header(
    rows: Sequence[tuple[object, Cells]], schema: FileSchema, options: Options
) -> tuple[int, Header]:
    """The first of the rows that names the required fields, by its index.

    Where the columns are numbered and there is no header, it is the widest of the first rows.
    """
    nearest: tuple[list[str], Cells] | None = None
    for index, (_, cells) in enumerate(rows):
        places, missing = match(cells, schema, options)
        if not missing and _names_a_column(cells, schema, options):
            _refuse_doubles(cells, places, options)
            return index, Header(cells, places)
        if nearest is None or (len(missing), -len(cells)) < (len(nearest[0]), -len(nearest[1])):
            nearest = missing, cells
    if nearest is None:
        raise Problem("the file is empty")
    missing, cells = nearest
    if missing:
        raise no_column(missing, cells)
    index = next(index for index, row in enumerate(rows) if row[1] is cells)
    return index, Header((), match(cells, schema, options)[0])


def no_column(missing: Sequence[str], cells: Cells) -> Problem:
    found = ", ".join(str(cell).strip()[:30] for cell in cells[:20] if not is_blank(cell))
    return Problem(
        f"no column for {'; '.join(missing)}. The likeliest header is: {found}. Name a column"
        " with --map FIELD=COLUMN (a name, or a number from 1), or give --set FIELD=VALUE"
    )


def match(cells: Cells, schema: FileSchema, options: Options) -> tuple[dict[str, int], list[str]]:
    """The place of each field if these cells are the header, and what is then missing."""
    names = [plain(cell) for cell in cells]
    places: dict[str, int] = {}
    missing = []
    # A file of rejects has the fields' own names, whatever the flags that first read them.
    mapped = {} if _is_of_rejects(cells) else options.columns
    for name, column in mapped.items():
        if column.isdecimal() and 0 < int(column) <= len(cells):
            places[name] = int(column) - 1
        elif plain(column) in names:
            places[name] = names.index(plain(column))
        else:
            missing.append(f"--map {name}={column}")
    taken = set(places.values())
    for name in schema.fields:
        if name.lower() in names and name not in mapped and name not in options.constants:
            place = names.index(name.lower())
            if place not in taken:
                places[name] = place
    known = {*places, *mapped, *options.constants}
    missing += [" or ".join(group) for group in schema.required if known.isdisjoint(group)]
    return places, missing


def to_records(header: Header, rows: Iterable[tuple[int, Cells] | Record]) -> Iterator[Record]:
    """Empty rows and repeats of the header are no records."""
    places = list(header.places.items())
    width, of_rejects = len(header.cells), header.is_of_rejects
    for row in rows:
        if isinstance(row, Record):
            yield row
            continue
        line, cells = row
        count = len(cells)
        if not count or cells == header.cells or (is_blank(cells[0]) and all(map(is_blank, cells))):
            continue
        fields = {name: cells[place] for name, place in places if place < count}
        if of_rejects:
            fields = {name: from_sheet(value) for name, value in fields.items()}
        if count > width > 0 and not all(map(is_blank, cells[width:])):
            problem = "has more values than the header has columns; is a separator unquoted?"
            # Its values may be in the wrong columns, so none is kept as a field.
            yield Record(line, {}, problem, ",".join(map(str, cells)))
        else:
            yield Record(line, fields)


def _is_of_rejects(cells: Cells) -> bool:
    return list(cells[-4:]) == REJECT_COLUMNS


def _names_a_column(cells: Cells, schema: FileSchema, options: Options) -> bool:
    named = {plain(column) for column in options.columns.values() if not column.isdecimal()}
    return any(plain(cell) in named or schema.field_named(cell) for cell in cells)


def _refuse_doubles(cells: Cells, places: dict[str, int], options: Options) -> None:
    names = [plain(cell) for cell in cells]
    for name, place in places.items():
        if names.count(names[place]) > 1 and not options.columns.get(name, "").isdecimal():
            raise Problem(
                f'two columns are named "{cells[place]}"; choose one by its number,'
                f" as in --map {name}={place + 1}"
            )
