"""Rewrites values as people and other systems spell them into the spellings of the API."""

import re
from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address
from itertools import chain, islice

from adtarget.domain.errors import Invalid
from adtarget.ingest.dates import date_speller
from adtarget.ingest.records import Options, Record

_SAMPLED_RECORDS = 10_000
_TIMES = ("time", "start", "end")
_NUMBERS = ("adMoney", "budget", "dailyBudget", "dailyCap", "quantity", "rating", "width", "height")
_NULLS = {"NULL", "null", "\\N", "NaN", "None", "N/A", "n/a", "-"}
_ORNAMENT = re.compile(r"[$€£¥￥]|(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}\b)")
_WITH_MARK = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?"),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}

Speller = Callable[[str], str]


def respelled(records: Iterator[Record], options: Options) -> Iterator[Record]:
    """Where a value could be read in two ways, the first records of its column decide."""
    if options.constants:
        records = (r._replace(fields={**r.fields, **options.constants}) for r in records)
    sample = list(islice(records, _SAMPLED_RECORDS))

    def column(*names: str) -> Iterable[str]:
        found = (record.fields.get(name) for record in sample for name in names)
        return {value.strip() for value in found if isinstance(value, str)}

    spellers: dict[str, Speller] = {"ip": _address}
    spellers |= dict.fromkeys(("userId", "eventId", "orderId"), _unless_null)
    spellers |= dict.fromkeys(_TIMES, date_speller(column(*_TIMES), options.time_format))
    spellers |= dict.fromkeys(_NUMBERS, _number_speller(column(*_NUMBERS), options.decimal))
    for record in chain(sample, records):
        fields = record.fields
        for name in fields.keys() & spellers.keys():
            value = fields[name]
            if isinstance(value, str) or type(value) is int:
                try:
                    fields[name] = spellers[name](str(value).strip())
                except ValueError as error:
                    record = record._replace(problem=Invalid(name, str(error), value))
        yield record


def _unless_null(written: str) -> str:
    """Read as an id, a database's word for "none" would make one person of everyone."""
    return "" if written in _NULLS else written


def _address(written: str) -> str:
    if written.isdecimal() and len(written) < 40 and int(written) < 2**128:
        return str(ip_address(int(written)))
    return _unless_null(written)


def _number_speller(sample: Iterable[str], mark: str | None) -> Speller:
    def marks_of(written: str) -> list[str]:
        return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(written)]

    if mark is None:
        proven = {marks[0] for text in sample if len(marks := marks_of(_bare(text))) == 1}
        mark = proven.pop() if len(proven) == 1 else None

    def spell(written: str) -> str:
        if written.isdigit():
            return written
        written = _bare(written)
        marks = marks_of(written)
        if len(marks) == 2 and "," in written and not mark:
            raise ValueError("could have a decimal or a thousands comma; pass --decimal , or .")
        if not marks:
            return written
        if marks == [","] or (mark == "," and "," in marks):
            return written.replace(".", "").replace(",", ".")
        return written.replace(",", "")

    return spell


def _bare(number: str) -> str:
    return _ORNAMENT.sub("", number).strip().replace("\u2212", "-")
