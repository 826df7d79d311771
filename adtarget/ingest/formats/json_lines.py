"""JSON Lines: an object on each line."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson

from adtarget.domain.errors import Problem
from adtarget.ingest.columns import (
    MOST_NAMED,
    absent_fields,
    match_columns,
    missing_columns_error,
    warn_of_unread,
)
from adtarget.ingest.records import Options, Reading, Record, take
from adtarget.ingest.schema import FileSchema

_SAMPLED_LINES = 1000
_DEEPEST = 16


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    head = take(lines, _SAMPLED_LINES, len)
    if "".join(head).lstrip().startswith("["):
        raise Problem("this is one JSON list; write an object to a line, as jq -c '.[]' does")
    keys = list(dict.fromkeys(key for line in head for key in _flat_object(line, schema) or ()))
    positions, missing = match_columns(keys, schema, options)
    if missing and keys:
        raise missing_columns_error(missing, keys)
    columns = {name: keys[position] for name, position in positions.items()}
    return Reading("JSON Lines", columns, _records(chain(head, lines), schema, options))


def _records(lines: Iterator[str], schema: FileSchema, options: Options) -> Iterator[Record]:
    """Any line may bring a new member, so those that were not read are named at the end."""
    found: set[str] = set()
    unread: dict[str, None] = {}

    def match(keys: tuple[str, ...]) -> dict[str, str]:
        positions, _ = match_columns(keys, schema, options)
        matched = {name: keys[position] for name, position in positions.items()}
        found.update(matched)
        if len(unread) <= MOST_NAMED:
            unread.update((key[:100], None) for key in keys if key not in matched.values())
        return matched

    cached_match = lru_cache(64)(match)
    for number, line in enumerate(lines, 1):
        if (given := _flat_object(line, schema)) is not None:
            fields = {name: given[key] for name, key in cached_match(tuple(given)).items()}
            yield Record(number, fields, None, None, len(line))
        elif line.strip():
            yield Record(number, {}, "is not a JSON object", line.rstrip("\r\n"), len(line))
    warn_of_unread(list(unread), absent_fields(found, schema, options))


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
