"""JSON Lines: an object on each line."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import orjson

from adtarget.domain.errors import Problem
from adtarget.ingest.formats.named_values import SAMPLED, NamedValues
from adtarget.ingest.records import Options, Reading, Record, take
from adtarget.ingest.schema import FileSchema

_DEEPEST = 16


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    head = take(lines, SAMPLED, len)
    if "".join(head).lstrip().startswith("["):
        raise Problem("this is one JSON list; write an object to a line, as jq -c '.[]' does")
    named = NamedValues(schema, options)
    columns = named.columns(_flat_object(line, schema) or () for line in head)
    return Reading("JSON Lines", columns, _records(chain(head, lines), schema, named))


def _records(lines: Iterator[str], schema: FileSchema, named: NamedValues) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if (given := _flat_object(line, schema)) is not None:
            yield Record(number, named.fields(given), None, None, len(line))
        elif line.strip():
            yield Record(number, {}, "is not a JSON object", line.rstrip("\r\n"), len(line))
    named.warn_of_unread()


def _flat_object(line: str, schema: FileSchema) -> dict[str, object] | None:
    """The line's object, or None. `{"a": {"b": 1}}` is flattened to `{"a.b": 1}`."""
    try:
        given = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(given, dict):
        return None
    for key in [key for key, value in given.items() if isinstance(value, dict)]:
        if schema.objects and schema.field_named(key) in schema.objects:
            continue
        if (members := _flattened(key, given[key])) is not None:
            del given[key]
            given |= members
    return given


def _flattened(name: str, value: dict[str, Any]) -> dict[str, object] | None:
    """None if it is nested too deeply. It then stays whole, and a field will refuse it by name."""
    flat: dict[str, object] = {}
    level = {name: value}
    for _ in range(_DEEPEST):
        members = {
            f"{path}.{key}": one for path, held in level.items() for key, one in held.items()
        }
        level = {path: one for path, one in members.items() if isinstance(one, dict)}
        flat |= {path: one for path, one in members.items() if path not in level}
        if not level:
            return flat
    return None
