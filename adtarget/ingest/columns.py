"""Matches the names of columns to the fields of a schema."""

from collections.abc import Iterable, Mapping, Sequence

from adtarget.domain import custom_fields
from adtarget.domain.errors import Problem, shorten
from adtarget.domain.fields import is_blank
from adtarget.domain.warnings import nearest, warn, warn_unknown
from adtarget.ingest.records import REJECT_COLUMNS, Cells, Options, column_key
from adtarget.ingest.schema import FileSchema

MOST_NAMED = 500


def match_columns(
    cells: Cells, schema: FileSchema, options: Options, aliases: bool = True
) -> tuple[dict[str, int], list[str]]:
    """Taking these cells as the header: each field's column, and the required fields not found."""
    keys = [column_key(cell) for cell in cells]
    positions: dict[str, int] = {}
    missing = []
    # A file written by --rejects already uses the field names, so --map does not apply to it.
    mapped = {} if is_rejects_header(cells) else options.columns
    for name, column in mapped.items():
        if (position := position_of(column, keys)) is None:
            missing.append(f"--map {name}={column}")
        else:
            positions[name] = position
    spellings = [(name, name) for name in schema.fields]
    if aliases:
        spellings += [(name, name) for name in schema.parts]
        spellings += [(name, alias) for name, others in schema.aliases.items() for alias in others]
    # A custom field only copies its column, which may still give a status or a title.
    taken = {at for name, at in positions.items() if not name.startswith(custom_fields.PREFIX)}
    if aliases and schema.has_custom_fields:
        positions = _custom_columns(cells, keys, options) | positions
    for name, spelling in spellings:
        if name not in positions and name not in mapped and name not in options.constants:
            position = position_of(spelling, keys)
            if position is not None and position not in taken:
                positions[name] = position
                taken.add(position)
    known = {*positions, *mapped, *options.constants}
    missing += [" or ".join(group) for group in schema.required if known.isdisjoint(group)]
    return positions, missing


def _custom_columns(cells: Cells, keys: Sequence[str], options: Options) -> dict[str, int]:
    names = (cell.strip() if isinstance(cell, str) else "" for cell in cells)
    found = {name: at for at, name in enumerate(names) if custom_fields.is_column(name)}
    for name, column in options.kept.items():
        if (key := column_key(column)) in keys:
            found.setdefault(name, keys.index(key))
    return found


def position_of(column: str, keys: Sequence[str]) -> int | None:
    """The index of a column that is given by its name, or by its number from 1."""
    if column.isdecimal() and 0 < int(column) <= len(keys):
        return int(column) - 1
    key = column_key(column)
    return keys.index(key) if key in keys else None


def is_rejects_header(cells: Cells) -> bool:
    return list(cells[-4:]) == REJECT_COLUMNS


def taken_by_alias(columns: Mapping[str, str], schema: FileSchema, options: Options) -> list[str]:
    return [
        name
        for name, column in columns.items()
        if name not in options.columns
        and column_key(column) in map(column_key, schema.aliases.get(name, ()))
    ]


def missing_columns_error(missing: Sequence[str], cells: Cells) -> Problem:
    found = ", ".join(shorten(cell).strip()[:30] for cell in cells[:20] if not is_blank(cell))
    return Problem(
        f"no column for {'; '.join(missing)}. The likeliest header is: {found}. Name a column"
        " with --map FIELD=COLUMN (a name, or a number from 1), or give --set FIELD=VALUE"
    )


def warn_of_unread(columns: Sequence[str], absent_fields: Iterable[str] = ()) -> None:
    """A column that looks like an absent field gets its own warning, and the others share one."""
    absent, others = list(absent_fields), []
    for column in columns[:MOST_NAMED]:
        if nearest(column, absent):
            warn_unknown("column", column, absent)
        else:
            others.append(f'"{shorten(column)}"')
    if len(columns) > MOST_NAMED:
        others.append(f"and {len(columns) - MOST_NAMED:,} more")
    if others:
        warn(f"columns that were not read: {', '.join(others)}")


def absent_fields(found: Iterable[str], schema: FileSchema, options: Options) -> list[str]:
    given = {*found, *options.constants}
    return [name for name in schema.fields if name not in given]
