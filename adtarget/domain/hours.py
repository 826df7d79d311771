"""The local hours of the week in which a campaign runs, as in `Mon-Fri 09:00-17:00`."""

import re
from functools import lru_cache

from adtarget.domain import values

DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * DAY_MINUTES

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = r"(\d{1,2})(?::([0-5]\d))?"
_SPAN = re.compile(rf"(\D*)(?:{_TIME} ?- ?{_TIME})?")
# A comma after a day's name lists days. After a time it begins the next span.
_BETWEEN_SPANS = re.compile(r"[;|]|(?<=\d)\s*,")
_EXAMPLE = "must be days and times, as in Mon-Fri 09:00-17:00"


def hours(value: object) -> tuple[str, ...]:
    listed = values.structure(value)
    spans = values.names(
        listed if isinstance(listed, list | tuple) else _BETWEEN_SPANS.split(values.text(listed))
    )
    open_minutes(spans)
    return spans


@lru_cache(1024)
def open_minutes(spans: tuple[str, ...]) -> bytes:
    """A byte for each minute of the week, from Monday 00:00: 1 if a span covers it."""
    # Twice as long, since Sunday night runs into Monday.
    minutes = bytearray(2 * WEEK_MINUTES)
    for span in spans:
        days, first, length = _parse_span(span)
        for start in (day * DAY_MINUTES + first for day in days):
            minutes[start : start + length] = b"\1" * length
    return bytes(map(max, minutes[:WEEK_MINUTES], minutes[WEEK_MINUTES:]))


def _parse_span(span: str) -> tuple[list[int], int, int]:
    """Its days, its first minute of the day, and its length in minutes."""
    if not (found := _SPAN.fullmatch(span.lower().replace("\u2013", "-"))):
        raise ValueError(_EXAMPLE)
    days = [day for part in found[1].split(",") for day in _parse_days(part.strip())]
    if found[2] is None:
        return days, 0, DAY_MINUTES
    first, last = (int(found[n]) * 60 + int(found[n + 1] or 0) for n in (2, 4))
    if first >= DAY_MINUTES or last > DAY_MINUTES:
        raise ValueError("has a time after 24:00")
    if first == last:
        raise ValueError("ends when it begins; for the whole day, give the days alone")
    return days, first, (last - first) % DAY_MINUTES or DAY_MINUTES


def _parse_days(written: str) -> list[int]:
    if not written:
        return list(range(7))
    first, _, last = written.partition("-")
    start, end = _day(first.strip()), _day(last.strip() or first.strip())
    return [(start + n) % 7 for n in range((end - start) % 7 + 1)]


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError(_EXAMPLE)
