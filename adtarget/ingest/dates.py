"""Converts dates in common formats to ISO 8601. An ambiguous date is an error, never a guess."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from functools import lru_cache

from dateutil import parser

# What the domain's own parser reads: digits, Unix time, ISO 8601, or nothing.
_API_FORMAT = re.compile(
    r"[\d.]{8,}(?<!\.\d{4})(?<!\.\d\d)|\d{4}-\d\d-\d\d([T ]\d\d:[\d:.,+Z-]+)?|"
)
_NUMERIC = re.compile(r"(\d{1,4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d{1,4})(?!\d)日?[,T]?(.*)")
_APACHE = re.compile(r"\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_AMBIGUOUS_ZONE = re.compile(r"\b(?!UTC\b|GMT\b|AM\b|PM\b)[A-Z]{2,4}T\b|\bCST\b|(UTC|GMT) ?[+-]")
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")
_CLOCK_LAST = re.compile(r"([^:]+) (\d\d?:\d\d.*)")
_TIME_DIRECTIVE = re.compile(r"%[HIXc]")
_ORDERS = ("dmy", "mdy", "ymd")
_UNKNOWN_FORMAT = "is not a time in a known format; pass --time-format"


def date_normaliser(sample: Iterable[str], time_format: str | None) -> Callable[[str], str]:
    """A converter to ISO 8601, using the order of day, month and year that fits the sample."""
    orders = set(_ORDERS)
    for text in () if time_format else sample:
        if (found := _NUMERIC.fullmatch(text)) and len(found[1]) < 4:
            orders &= set(_possible_dates(found) or _ORDERS)

    def normalise(text: str) -> str:
        if time_format and text:
            try:
                moment = datetime.strptime(text, time_format)  # noqa: DTZ007
                return (
                    moment if _TIME_DIRECTIVE.search(time_format) else moment.date()
                ).isoformat()
            except ValueError:
                # A time of day from a column of its own may follow a format that has none.
                if not _TIME_DIRECTIVE.search(time_format) and (found := _CLOCK_LAST.match(text)):
                    return normalise(found[1]) + _time_of_day(found[2])
                if not _API_FORMAT.fullmatch(text):
                    raise ValueError(f"does not match --time-format {time_format}") from None
        if _DAY_NUMBER.fullmatch(text):
            raise ValueError("looks like a spreadsheet's day number; format its cells as dates")
        if text.isdigit() or _API_FORMAT.fullmatch(text):
            return text
        if found := _NUMERIC.fullmatch(text):
            return _day(found, orders) + _time_of_day(found[4].strip())
        if _APACHE.fullmatch(text):
            return datetime.strptime(text, "%d/%b/%Y:%H:%M:%S %z").isoformat()
        return _with_month_name(text) if _MONTH_NAME.search(text) else text

    return normalise


def _possible_dates(found: re.Match[str]) -> dict[str, date]:
    """The date that the three numbers make in each order, leaving out impossible dates."""
    dates = {}
    for order in _ORDERS:
        part = dict(zip(order, found.groups(), strict=False))
        if len(part["y"]) in (2, 4) and len(part["d"]) <= 2 and len(part["m"]) <= 2:
            year = int(part["y"])
            year += 0 if year >= 100 else 1900 if year >= 70 else 2000
            try:
                dates[order] = date(year, int(part["m"]), int(part["d"]))
            except ValueError:
                continue
    return dates


def _day(found: re.Match[str], orders: set[str]) -> str:
    dates = _possible_dates(found)
    if not dates:
        raise ValueError("is not a date that exists")
    days = {day for order, day in dates.items() if order in orders} or set(dates.values())
    if len(days) > 1:
        raise ValueError(
            "could have its day and month in either order; pass --time-format,"
            " such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"
        )
    return days.pop().isoformat()


@lru_cache(4096)
def _time_of_day(text: str) -> str:
    if text and not re.match(r"\d\d?(:\d\d| ?[AaPp])", text):
        raise ValueError(_UNKNOWN_FORMAT)
    return text and "T" + _parse(text, 2000).timetz().isoformat()


def _with_month_name(text: str) -> str:
    moment = _parse(text, 2000)
    # dateutil fills a missing year or day from a default. Two defaults reveal that it did.
    if moment != _parse(text, 2004, 3):
        raise ValueError(_UNKNOWN_FORMAT)
    if re.search(r"\d{4}", text) is None and moment != _parse(text, 2000, yearfirst=True):
        raise ValueError("could have its day and year in either order; pass --time-format")
    return moment.isoformat() if ":" in text else moment.date().isoformat()


def _parse(text: str, year: int, day: int = 1, yearfirst: bool = False) -> datetime:
    if _AMBIGUOUS_ZONE.search(text):
        raise ValueError("names its zone ambiguously; pass --time-format and --timezone")
    default = datetime(year, day, day)  # noqa: DTZ001
    try:
        moment: datetime = parser.parse(
            text, default=default, yearfirst=yearfirst, tzinfos={"UTC": UTC}
        )
    except (ValueError, OverflowError):
        raise ValueError(_UNKNOWN_FORMAT) from None
    return moment
