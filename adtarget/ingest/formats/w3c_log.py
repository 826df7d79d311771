"""W3C extended logs, as IIS and CloudFront write them. A `#Fields:` line names the columns."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from urllib.parse import unquote, unquote_plus

from adtarget.domain.errors import Problem
from adtarget.ingest.columns import position_of, warn_of_unread
from adtarget.ingest.formats.url_parameters import UrlParameters
from adtarget.ingest.records import Options, Reading, Record, column_key, take
from adtarget.ingest.schema import FileSchema

FIELDS = "#Fields:"

_SEARCHED_LINES = 20
_COLUMNS = {
    "date": ["date"],
    "time": ["time"],
    "ip": ["c-ip"],
    "link": ["cs(Referer)"],
    "userAgent": ["cs(User-Agent)"],
    "url": ["cs-uri-stem", "cs-uri"],
    "parameters": ["cs-uri-query"],
    "method": ["cs-method"],
    "status": ["sc-status"],
    "forwardedFor": ["x-forwarded-for", "cs(X-Forwarded-For)"],
}


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    head = take(lines, _SEARCHED_LINES, len)
    names = next((_names(line) for line in head if line.startswith(FIELDS)), None)
    if names is None:
        raise Problem(f"a W3C log needs a {FIELDS} line among its first {_SEARCHED_LINES}")
    keys = [column_key(name) for name in names]
    # --map names a column of the log if it can, and otherwise a parameter of the URL.
    in_url = {name: one for name, one in options.columns.items() if position_of(one, keys) is None}
    mapped = {name: one for name, one in options.columns.items() if name not in in_url}
    parameters = UrlParameters(in_url, schema, options)
    columns = {name: names[position] for name, position in _positions(names, mapped).items()}

    def records() -> Iterator[Record]:
        positions, width = _positions(names, mapped), len(names)
        for number, line in enumerate(chain(head, lines), 1):
            # IIS writes the directives again at each restart, perhaps with other columns.
            if line.startswith(FIELDS):
                positions, width = _positions(_names(line), mapped), len(_names(line))
            elif line.strip() and not line.startswith("#"):
                yield _record(number, line.strip(" \r\n"), positions, width, parameters)
        parameters.warn_of_unseen()

    return Reading("W3C log", parameters.columns | columns, records())


def _names(directive: str) -> list[str]:
    return directive.removeprefix(FIELDS).split()


def _positions(names: Sequence[str], mapped: Mapping[str, str]) -> dict[str, int]:
    keys = [column_key(name) for name in names]
    positions: dict[str, int] = {}
    choices = [*mapped.items(), *((name, one) for name, some in _COLUMNS.items() for one in some)]
    for name, column in choices:
        position = position_of(column, keys)
        # Mapped to the date alone, every request would be stored at midnight.
        if position is not None and (name, keys[position]) != ("time", "date"):
            positions.setdefault(name, position)
    warn_of_unread([name for n, name in enumerate(names) if n not in positions.values()])
    return positions


def _record(
    number: int, line: str, positions: Mapping[str, int], width: int, parameters: UrlParameters
) -> Record:
    is_tabbed = "\t" in line
    cells = (
        line.split("\t")
        if is_tabbed
        else next(csv.reader([line], delimiter=" ", skipinitialspace=True))
    )
    if len(cells) != width:
        return Record(number, {}, f"does not have the columns of {FIELDS}", line, len(line))
    given = {name: cells[n] for name, n in positions.items() if cells[n] != "-"}
    given["url"] = "?".join(filter(None, (given.get("url"), given.pop("parameters", None))))
    if "date" in given and "time" in given:
        given["time"] = f"{given['date']}T{given['time']}Z"
    given.pop("date", None)
    # For a space, CloudFront writes %20, and IIS a plus.
    decode = unquote if is_tabbed else unquote_plus
    for name in given.keys() & {"userAgent", "forwardedFor"}:
        given[name] = decode(given[name])
    return Record(number, {**parameters.fields(given["url"]), **given}, None, line, len(line))
