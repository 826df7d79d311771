"""Apache and nginx access logs, in the common or combined format, with the ad's id in the URL."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote

from adtarget.ingest.records import FileSchema, Options, Reading, Record, column_key

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
LINE = re.compile(
    rf"(?:\S+ )?(\S+) \S+ \S+ \[(\d\d/\w{{3}}/\d{{4}}:[^\]]+)\] {_QUOTED} (\d{{3}}) \S+"
    rf"(?: {_QUOTED} {_QUOTED})?"
)
_PARAMETERS = {"adId": "adId", "userId": "userId", "placement": "placement"}
_NO_AD = "has no ad id in its URL; see --map adId=PARAMETER and --ad-pattern"


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    parameters = _PARAMETERS | dict(options.columns)
    columns = {"ip": "the client", "time": "the time", "link": "Referer", "userAgent": "User-Agent"}
    columns |= {name: f"?{parameter}=" for name, parameter in parameters.items()}
    if options.ad_pattern:
        columns["adId"] = options.ad_pattern.pattern
    wanted = {name: column_key(parameter) for name, parameter in parameters.items()}
    records = (
        _record(number, line.strip(), wanted, options)
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    return Reading("access log", columns, [], records)


def _record(number: int, line: str, wanted: dict[str, str], options: Options) -> Record:
    if not (found := LINE.match(line)):
        return Record(number, {}, "is not a line of an access log", line)
    client, time, request, status, referer, agent = found.groups()
    method, _, rest = request.partition(" ")
    url = rest.partition(" ")[0]
    query = {column_key(key): value for key, value in parse_qsl(url.partition("?")[2])}
    given = {"ip": client, "time": time, "link": referer, "userAgent": agent}
    fields: dict[str, object] = {name: text for name, text in given.items() if text != "-"}
    fields |= {name: query[key] for name, key in wanted.items() if key in query}
    if options.ad_pattern:
        in_url = options.ad_pattern.search(url)
        fields["adId"] = in_url and unquote(in_url[in_url.lastindex or 0])
    elif "adId" not in options.columns:
        fields.setdefault("adId", query.get("ad"))
    if not (fields.get("adId") or fields.get("query") or "adId" in options.constants):
        return Record(number, fields, _NO_AD, line)
    if method not in ("GET", "POST") or int(status) >= 400:
        # Keep no fields, or loading the rejects file would store this request as a click.
        return Record(number, {}, "is not a GET or POST that succeeded", line)
    return Record(number, fields)
