"""JSON Lines: an object on each line."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

import orjson

from adtarget.domain.errors import Problem
from adtarget.ingest.header import match_columns, missing_columns_error
from adtarget.ingest.records import FileSchema, Options, Reading, Record

_SAMPLED_LINES = 1000


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    head = list(islice(lines, _SAMPLED_LINES))
    if "".join(head).lstrip().startswith("["):
        raise Problem("this is one JSON list; write an object to a line, as jq -c '.[]' does")
    keys = list(dict.fromkeys(key for line in head for key in _flat_object(line) or ()))
    positions, missing = match_columns(keys, schema, options)
    if missing and keys:
        raise missing_columns_error(missing, keys)

    @lru_cache(256)
    def field_keys(names: tuple[str, ...]) -> list[tuple[str, str]]:
        return [
            (name, names[position])
            for name, position in match_columns(names, schema, options)[0].items()
        ]

    def records() -> Iterator[Record]:
        for number, line in enumerate(chain(head, lines), 1):
            if (given := _flat_object(line)) is not None:
                yield Record(number, {name: given[key] for name, key in field_keys(tuple(given))})
            elif line.strip():
                yield Record(number, {}, "is not a JSON object", line.rstrip("\r\n"))

    columns = {name: keys[position] for name, position in positions.items()}
    return Reading("JSON Lines", columns, [k for k in keys if k not in columns.values()], records())


def _flat_object(line: str) -> dict[str, object] | None:
    """The line's object, or None. `{"a": {"b": 1}}` is flattened to `{"a.b": 1}`."""
    try:
        given = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(given, dict):
        return None
    while nested := [key for key, value in given.items() if isinstance(value, dict)]:
        for key in nested:
            given |= {f"{key}.{inner}": value for inner, value in given.pop(key).items()}
    return given
