"""What it means to answer the same: everything recorded is still there, and equal."""

import copy
import math
from typing import NamedTuple

GONE = object()
_STEP = " > "


class Correction(NamedTuple):
    place: str
    value: object
    reason: str


def differences(recorded, now, place=()):
    """A line for each difference. An object may gain keys; a list keeps its length and order.

    The key `shows` holds words of a page or a printed table, which may gain words or move them.
    """
    at = _STEP.join(place)
    if place[-1:] == ("shows",):
        if missing := sorted(set(recorded.split()) - set(now.split())):
            yield f"{at}: no longer has {' '.join(missing)}"
    elif isinstance(recorded, dict) and isinstance(now, dict):
        for key, value in recorded.items():
            if key in now:
                yield from differences(value, now[key], (*place, key))
            else:
                yield f"{_STEP.join((*place, key))}: is gone"
    elif isinstance(recorded, list) and isinstance(now, list):
        if len(recorded) != len(now):
            yield f"{at}: had {len(recorded)} items, and has {len(now)}"
        for index, pair in enumerate(zip(recorded, now, strict=False)):
            yield from differences(*pair, (*place, str(index)))
    elif not _equal(recorded, now):
        yield f"{at}: was {recorded!r}, and is {now!r}"


def corrected(recorded, corrections):
    """A copy with the corrections applied. One that names no recorded place raises an error."""
    recorded = copy.deepcopy(recorded)
    for place, value, reason in corrections:
        assert reason, f"the correction of {place} gives no reason"
        inner = recorded
        for step in place.split(_STEP):
            outer, key = inner, int(step) if isinstance(inner, list) else step
            inner = outer[key]
        if value is GONE:
            del outer[key]
        else:
            outer[key] = value(inner) if callable(value) else value
    return recorded


def _equal(recorded, now):
    if type(recorded) is not type(now):
        return False
    # A score's last digits depend on the processor. Money is text, so it is compared exactly.
    if isinstance(recorded, float):
        return math.isclose(recorded, now, rel_tol=1e-6)
    return recorded == now
