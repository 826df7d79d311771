"""Apache and nginx access logs, in the common or combined format."""

import re
from collections.abc import Iterator

from adtarget.ingest.formats.url_parameters import UrlParameters
from adtarget.ingest.records import Options, Reading, Record
from adtarget.ingest.schema import FileSchema

_QUOTED = r'"((?:[^"\\]++|\\.)*+)"'
LINE = re.compile(
    rf"(?:\S++ )?(\S++) \S++ \S++ \[(\d\d/\w{{3}}/\d{{4}}:[^\]]+)\] {_QUOTED} (\d{{3}}) \S+"
    rf"(?: {_QUOTED} {_QUOTED})?"
)
_ESCAPE = re.compile(rb'\\x([0-9A-Fa-f]{2})|\\(["\\])')
_COLUMNS = {"ip": "the client", "time": "the time", "link": "Referer", "userAgent": "User-Agent"}


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    parameters = UrlParameters(options.columns, schema, options)

    def records() -> Iterator[Record]:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield _record(number, line.strip(), parameters)
        parameters.warn_of_unseen()

    return Reading("access log", _COLUMNS | {"url": "the request"} | parameters.columns, records())


def _record(number: int, line: str, parameters: UrlParameters) -> Record:
    if not (found := LINE.match(line)):
        return Record(number, {}, "is not a line of an access log", line, len(line))
    client, time, request, status, referer, agent = found.groups()
    method, _, rest = request.partition(" ")
    url = _unescaped(rest.partition(" ")[0])
    given = {
        "ip": client,
        "time": time,
        "link": referer and _unescaped(referer),
        "userAgent": agent and _unescaped(agent),
        "forwardedFor": _last_field(line[found.end() :]),
    }
    fields: dict[str, object] = {name: text for name, text in given.items() if text != "-"}
    fields |= {"url": url, "method": method, "status": status} | parameters.fields(url)
    return Record(number, fields, None, line, len(line))


def _last_field(tail: str) -> str:
    """Where a log has X-Forwarded-For, it is by custom the last field, with or without quotes."""
    if tail.endswith('"'):
        return tail[:-1].rpartition('"')[2]
    return tail.replace(", ", ",").rpartition(" ")[2]


def _unescaped(text: str) -> str:
    """Servers write a quote as `\\"`, and each byte outside ASCII as `\\xE6`."""
    if "\\" not in text:
        return text
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 16)]), text.encode())
    return data.decode(errors="backslashreplace")
