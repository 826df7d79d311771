"""A field is declared once, and serves JSON, files, table cells and the OpenAPI file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from adtarget.domain.errors import Invalid


@dataclass(frozen=True, slots=True)
class Field:
    attribute: str
    parse: Callable[[Any], Any]
    about: str
    json_type: str = "string"
    show: Callable[[Any], Any] = lambda value: value
    """Makes the JSON value that `parse` reads back."""


def parse_field(name: str, parse: Callable[[Any], Any], value: object) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise Invalid(name, str(error), value) from None


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def parse_fields(fields: Mapping[str, Field], given: Mapping[str, object]) -> dict[str, Any]:
    """The given values that are not blank, parsed and keyed by attribute."""
    parsed = {}
    for name, value in given.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        field = fields[name]
        try:
            parsed[field.attribute] = field.parse(value)
        except ValueError as error:
            raise Invalid(name, str(error), value) from None
    return parsed
