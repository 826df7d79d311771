"""Rewrites the dates, numbers, addresses and nulls in a file into the formats of the API."""

import re
from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address
from itertools import chain, islice

from adtarget.domain.errors import Invalid
from adtarget.ingest.dates import date_normaliser
from adtarget.ingest.records import Options, Record

_SAMPLED_RECORDS = 10_000
_TIMES = ("time", "start", "end")
_NUMBERS = ("adMoney", "budget", "dailyBudget", "dailyCap", "quantity", "rating", "width", "height")
_NULLS = {"NULL", "null", "\\N", "NaN", "None", "N/A", "n/a", "-"}
_CURRENCY_OR_SPACING = re.compile(r"[$€£¥￥]|(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}\b)")
_NUMBER_BY_DECIMAL_MARK = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?"),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}

Normaliser = Callable[[str], str]


def normalised(records: Iterator[Record], options: Options) -> Iterator[Record]:
    """Ambiguous values, such as 03/04/2024 or 1,250, follow the format of the first records."""
    if options.constants:
        records = (r._replace(fields={**r.fields, **options.constants}) for r in records)
    sample = list(islice(records, _SAMPLED_RECORDS))

    def column(*names: str) -> Iterable[str]:
        found = (record.fields.get(name) for record in sample for name in names)
        return {value.strip() for value in found if isinstance(value, str)}

    normalisers: dict[str, Normaliser] = {"ip": _address}
    normalisers |= dict.fromkeys(("userId", "eventId", "orderId"), _unless_null)
    normalisers |= dict.fromkeys(_TIMES, date_normaliser(column(*_TIMES), options.time_format))
    normalisers |= dict.fromkeys(_NUMBERS, _number_normaliser(column(*_NUMBERS), options.decimal))
    for record in chain(sample, records):
        fields = record.fields
        for name in fields.keys() & normalisers.keys():
            value = fields[name]
            if isinstance(value, str) or type(value) is int:
                try:
                    fields[name] = normalisers[name](str(value).strip())
                except ValueError as error:
                    record = record._replace(problem=Invalid(name, str(error), value))
        yield record


def _unless_null(text: str) -> str:
    """Blank out "NULL" and the like, or all rows that lack an id would share that one id."""
    return "" if text in _NULLS else text


def _address(text: str) -> str:
    if text.isdecimal() and len(text) < 40 and int(text) < 2**128:
        return str(ip_address(int(text)))
    return _unless_null(text)


def _number_normaliser(sample: Iterable[str], mark: str | None) -> Normaliser:
    def possible_marks(text: str) -> list[str]:
        return [
            mark for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items() if pattern.fullmatch(text)
        ]

    if mark is None:
        # A value that is valid with only one decimal mark shows which one the file uses.
        proven = {
            marks[0] for text in sample if len(marks := possible_marks(_strip_symbols(text))) == 1
        }
        mark = proven.pop() if len(proven) == 1 else None

    def normalise(text: str) -> str:
        if text.isdigit():
            return text
        text = _strip_symbols(text)
        marks = possible_marks(text)
        if len(marks) == 2 and "," in text and not mark:
            raise ValueError("could have a decimal or a thousands comma; pass --decimal , or .")
        if not marks:
            return text
        if marks == [","] or (mark == "," and "," in marks):
            return text.replace(".", "").replace(",", ".")
        return text.replace(",", "")

    return normalise


def _strip_symbols(number: str) -> str:
    return _CURRENCY_OR_SPACING.sub("", number).strip().replace("\u2212", "-")
