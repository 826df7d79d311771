"""The types that all file readers share: what they return, and the user's options."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adtarget.domain.errors import Invalid

LINE_CHARACTERS = 1024 * 1024
REJECT_COLUMNS = ["file", "line", "reason", "raw"]

_NOT_A_LETTER = re.compile(r"[\W_]")


class Record(NamedTuple):
    line: int
    fields: dict[str, object]
    problem: str | Invalid | None = None
    """Why the line, or one of its values, could not be read."""
    raw: str | None = None
    """The line's text, kept only if there is a problem."""


class Reading(NamedTuple):
    """An open file: what was detected about it, and its records."""

    format: str
    columns: Mapping[str, str]
    """The column that each field comes from."""
    ignored: Sequence[str]
    """The columns that match no field."""
    records: Iterator[Record]


class FileSchema(NamedTuple):
    """The fields that a kind of file may have."""

    fields: Sequence[str]
    required: Sequence[Sequence[str]]
    """The file must have at least one field from each group."""

    def field_named(self, column: object) -> str | None:
        wanted = column_key(column)
        return next((name for name in self.fields if name.lower() == wanted), None)


@dataclass(frozen=True, slots=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--map`: for a field, its column's name or number."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """`--set`: for a field, its value in every row."""
    encoding: str = "utf-8"
    time_format: str | None = None
    decimal: str | None = None
    format: str | None = None
    ad_pattern: re.Pattern[str] | None = None


def column_key(column: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return "" if column is None else _NOT_A_LETTER.sub("", str(column)).casefold()
