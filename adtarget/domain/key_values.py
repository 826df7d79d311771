"""Key-values: labels that a publisher puts on a request, such as `section=sport`."""

from collections.abc import Mapping

import orjson

from adtarget.domain import values

KeyValues = Mapping[str, tuple[str, ...]]

_FORM = 'must be like {"section": ["sport", "cars"]}, or like section=sport|cars; lang=en'


def key_values(value: object) -> KeyValues | None:
    given = values.structure(value)
    if isinstance(given, str):
        pairs = [part.partition("=") for part in given.split(";") if part.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise ValueError(_FORM)
        listed = [(key, values.names(written)) for key, _, written in pairs]
    elif isinstance(given, dict):
        listed = [
            (k, values.names(v if isinstance(v, list | tuple) else [v])) for k, v in given.items()
        ]
    else:
        raise ValueError(_FORM)
    merged: dict[str, tuple[str, ...]] = {}
    for key, names in listed:
        merged[values.name(key)] = merged.get(values.name(key), ()) + names
    values.text(orjson.dumps(merged).decode())
    return merged or None


def pairs_of(given: KeyValues | None) -> frozenset[tuple[str, str]]:
    """Each key with each of its values. Letter case makes no difference to a match."""
    items = (given or {}).items()
    return frozenset((key.casefold(), value.casefold()) for key, names in items for value in names)
