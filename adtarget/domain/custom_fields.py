"""An ad's fields of the user's own, such as a price, which pass through to answers.

JSON holds them in one object, `custom`. Files and rows have a column for each, as `custom.price`.
"""

import re
from collections.abc import Mapping
from sys import intern

from adtarget.domain import limits, values
from adtarget.domain.errors import Invalid, shorten
from adtarget.domain.fields import is_blank, parse_field

CUSTOM = "custom"
PREFIX = "custom."
NAME = re.compile(r"[\w-]{1,64}")
NAME_RULE = "a name is up to 64 letters, digits, _ and -"

Pairs = tuple[tuple[str, str], ...]


def is_column(column: str) -> bool:
    return column.startswith(PREFIX) and bool(NAME.fullmatch(column, len(PREFIX)))


def value(given: object) -> str:
    if isinstance(given, bool | float):
        return str(given).lower()
    return values.text(given, limits.CUSTOM_VALUE_BYTES)


def changes(given: object) -> dict[str, str | None]:
    """The object `custom`, with None for each field that it clears."""
    if not isinstance(members := values.structure(given), dict):
        raise ValueError('must be an object, as in {"brand": "Velo"}')
    parsed = {}
    for name, member in members.items():
        if not NAME.fullmatch(name):
            raise ValueError(f'cannot hold "{shorten(name)}": {NAME_RULE}')
        try:
            parsed[name] = None if is_blank(member) else value(member)
        except ValueError as error:
            raise ValueError(f'has a value for "{name}" that {error}') from None
    return parsed


def split(given: Mapping[str, object]) -> tuple[dict[str, object], Pairs]:
    """The other fields, and the custom ones. The object `custom` is merged over the columns."""
    others: dict[str, object] = {}
    custom: dict[str, str | None] = {}
    for name, one in given.items():
        if not name.startswith(PREFIX):
            others[name] = one
        elif not is_blank(one):
            custom[name.removeprefix(PREFIX)] = parse_field(name, value, one)
    if CUSTOM in others:
        patch = others.pop(CUSTOM)
        custom = {} if is_blank(patch) else custom | parse_field(CUSTOM, changes, patch)
    pairs = sorted((intern(name), text) for name, text in custom.items() if text)
    if len(pairs) > limits.CUSTOM_FIELDS:
        raise Invalid(CUSTOM, f"holds over {limits.CUSTOM_FIELDS} fields")
    return others, tuple(pairs)
