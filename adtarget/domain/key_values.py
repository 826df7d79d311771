"""Key-values: labels that a publisher puts on a request, such as `section=sport`."""

import re
from collections.abc import Iterable, Mapping

import orjson

from adtarget.domain import limits, values

KeyValues = Mapping[str, tuple[str, ...]]
Pairs = frozenset[tuple[str, str]]

_FORM = 'must be like {"section": ["sport", "cars"]}, or like section=sport|cars; lang=en'
# A comma or an ampersand begins the next key only if a key follows it.
_BETWEEN_KEYS = {mark: re.compile(rf";|[,&](?=[^,;&|{mark}]+{mark})") for mark in "=:"}


def key_values(value: object) -> KeyValues | None:
    given = values.structure(value)
    if isinstance(given, str):
        mark = "=" if "=" in given else ":"
        parts = _BETWEEN_KEYS[mark].split(values.text(given))
        pairs = [part.partition(mark) for part in parts if part.strip()]
        if not all(found for _, found, _ in pairs):
            raise ValueError(_FORM)
        listed = [(key, values.names(written)) for key, _, written in pairs]
    elif isinstance(given, dict):
        listed = [(key, values.names(json_values(held))) for key, held in given.items()]
    else:
        raise ValueError(_FORM)
    merged: dict[str, tuple[str, ...]] = {}
    for key, names in listed:
        merged[values.name(key)] = merged.get(values.name(key), ()) + names
    values.text(orjson.dumps(merged).decode())
    return merged or None


def json_values(held: object) -> list[object]:
    """A key's one value or several, less nulls. `true` and `4.5` become that text."""
    items = held if isinstance(held, list | tuple) else [held]
    return [str(v).lower() if isinstance(v, bool | float) else v for v in items if v is not None]


def request_pairs(given: Iterable[object]) -> Pairs:
    """The pairs of a request, which may give its key-values in several parts."""
    pairs: Pairs = frozenset()
    for part in given:
        pairs |= pairs_of(key_values(part))
        if len(pairs) > limits.REQUEST_KEY_VALUES:
            raise ValueError(f"may hold at most {limits.REQUEST_KEY_VALUES} values")
    return pairs


def pairs_of(given: KeyValues | None) -> Pairs:
    """Each key with each of its values. Letter case makes no difference to a match."""
    items = (given or {}).items()
    return frozenset((key.casefold(), value.casefold()) for key, names in items for value in names)
