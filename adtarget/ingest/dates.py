"""Dates as people write them. Day and month are never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from functools import lru_cache

from dateutil import parser

_STANDARD = re.compile(r"[\d.]{8,}(?<!\.\d{4})(?<!\.\d\d)|\d{4}-\d\d-\d\d([T ]\d\d:[\d:.,+Z-]+)?|")
_NUMERIC = re.compile(r"(\d{1,4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d{1,4})(?!\d)日?[,T]?(.*)")
_APACHE = re.compile(r"\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_ZONE_NAME = re.compile(r"\b(?!UTC\b|GMT\b|AM\b|PM\b)[A-Z]{2,4}T\b|\bCST\b|(UTC|GMT) ?[+-]")
_CLOCK = re.compile(r"%[HIXc]")
_ORDERS = ("dmy", "mdy", "ymd")
_UNKNOWN = "is not a time in a known spelling; pass --time-format"


def date_speller(sample: Iterable[str], time_format: str | None) -> Callable[[str], str]:
    """Turns a time into ISO 8601, in whichever order of day and month fits the whole sample."""
    orders = set(_ORDERS)
    for written in () if time_format else sample:
        if (found := _NUMERIC.fullmatch(written)) and len(found[1]) < 4:
            orders &= set(_readings(found) or _ORDERS)

    def spell(written: str) -> str:
        if time_format and written:
            try:
                moment = datetime.strptime(written, time_format)  # noqa: DTZ007
                return (moment if _CLOCK.search(time_format) else moment.date()).isoformat()
            except ValueError:
                if not _STANDARD.fullmatch(written):
                    raise ValueError(f"does not match --time-format {time_format}") from None
        if written.isdigit() or _STANDARD.fullmatch(written):
            return written
        if found := _NUMERIC.fullmatch(written):
            return _day(found, orders) + _time_of_day(found[4].strip())
        if _APACHE.fullmatch(written):
            return datetime.strptime(written, "%d/%b/%Y:%H:%M:%S %z").isoformat()
        return _with_month_name(written) if _MONTH_NAME.search(written) else written

    return spell


def _readings(found: re.Match[str]) -> dict[str, date]:
    readings = {}
    for order in _ORDERS:
        part = dict(zip(order, found.groups(), strict=False))
        if len(part["y"]) in (2, 4) and len(part["d"]) <= 2 and len(part["m"]) <= 2:
            year = int(part["y"])
            year += 0 if year >= 100 else 1900 if year >= 70 else 2000
            try:
                readings[order] = date(year, int(part["m"]), int(part["d"]))
            except ValueError:
                continue
    return readings


def _day(found: re.Match[str], orders: set[str]) -> str:
    readings = _readings(found)
    if not readings:
        raise ValueError("is not a date that exists")
    days = {day for order, day in readings.items() if order in orders} or set(readings.values())
    if len(days) > 1:
        raise ValueError(
            "could have its day and month in either order; pass --time-format,"
            " such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"
        )
    return days.pop().isoformat()


@lru_cache(4096)
def _time_of_day(written: str) -> str:
    if written and not re.match(r"\d\d?(:\d\d| ?[AaPp])", written):
        raise ValueError(_UNKNOWN)
    return written and "T" + _parse(written, 2000).timetz().isoformat()


def _with_month_name(written: str) -> str:
    moment = _parse(written, 2000)
    # A part that was left out takes the default's value, and so differs between the two.
    if moment != _parse(written, 2004, 3):
        raise ValueError(_UNKNOWN)
    if re.search(r"\d{4}", written) is None and moment != _parse(written, 2000, yearfirst=True):
        raise ValueError("could have its day and year in either order; pass --time-format")
    return moment.isoformat() if ":" in written else moment.date().isoformat()


def _parse(written: str, year: int, day: int = 1, yearfirst: bool = False) -> datetime:
    if _ZONE_NAME.search(written):
        raise ValueError("names its zone ambiguously; pass --time-format and --timezone")
    default = datetime(year, day, day)  # noqa: DTZ001
    try:
        moment: datetime = parser.parse(
            written, default=default, yearfirst=yearfirst, tzinfos={"UTC": UTC}
        )
    except (ValueError, OverflowError):
        raise ValueError(_UNKNOWN) from None
    return moment
