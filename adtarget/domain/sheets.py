"""Keeps text as text in a CSV file that a spreadsheet will open."""

import re

_FORMULA = re.compile(r"'*\s*(?:[=+@]|-(?![\d.]+$))")


def to_sheet(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_sheet(value: object) -> object:
    return value.removeprefix("'") if isinstance(value, str) and _FORMULA.match(value) else value
