"""What every file format is read into, and what the user says about a file."""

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
    """The line itself, where there is such a problem."""


class Reading(NamedTuple):
    format: str
    columns: Mapping[str, str]
    """Where each field comes from."""
    ignored: Sequence[str]
    records: Iterator[Record]


class FileSchema(NamedTuple):
    """The fields that a kind of file may have."""

    fields: Sequence[str]
    required: Sequence[Sequence[str]]
    """One field of each of these groups."""

    def field_named(self, column: object) -> str | None:
        wanted = plain(column)
        return next((name for name in self.fields if name.lower() == wanted), None)


@dataclass(frozen=True, slots=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--map`: for a field, its column's name or number."""
    constants: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    time_format: str | None = None
    decimal: str | None = None
    format: str | None = None
    ad_pattern: re.Pattern[str] | None = None


def plain(column: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return "" if column is None else _NOT_A_LETTER.sub("", str(column)).casefold()
