"""Names the formats that are not read, so that the error is not about a column or an encoding."""

import re
from collections.abc import Sequence

from adtarget.domain.errors import Problem

_SAVE_AS_TABLE = "save it as CSV or xlsx"
_UNPACK = "unpack it first"
_CONVERT = "convert it to CSV or JSON Lines"

_BINARY = [
    (rb"\xd0\xcf\x11\xe0", "an .xls workbook, or an encrypted Office file", _SAVE_AS_TABLE),
    (rb"%PDF-", "a PDF document", _SAVE_AS_TABLE),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _UNPACK),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"Obj\x01", "an Avro file", _CONVERT),
    (rb"ORC[\x00-\x08\x0b-\x0c\x0e-\x1f]", "an ORC file", _CONVERT),
    (rb"SQLite format 3\x00", "an SQLite database", _CONVERT),
]
_ISO_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"
_LOG_TIME = r"\[\d\d/\w{3}/\d{4}:[\d:.]+"
_MARKUP = [
    (r"(?i)^\s*<(!doctype html|html|table)\b", "an HTML page"),
    (r"^\s*<(\?xml|[A-Za-z][\w:.-]*[ >])", "an XML file"),
]
_LOGS = [
    (rf"^(\w+ )?{_ISO_TIME} \S+ \S+:\d+ ", "an AWS load balancer's log"),
    (rf":\d+ {_LOG_TIME}\] \S+ \S+/\S+ ", "an HAProxy log"),
    (rf"^[0-9a-f]{{64}} \S+ {_LOG_TIME} ", "an Amazon S3 access log"),
    (r", (W3SVC|MSFTPSVC)\d+, ", "a log in IIS's own format, rather than W3C"),
]


def refuse_binary(start: bytes) -> None:
    for signature, name, cure in _BINARY:
        if re.match(signature, start):
            raise _not_read(name, cure)


def refuse_text(head: Sequence[str]) -> None:
    """Call only once a reader has failed, since a table may quote any of these."""
    starts = [line[:1000] for line in head if line.strip()]
    for patterns, lines in ((_MARKUP, starts[:1]), (_LOGS, starts)):
        for pattern, name in patterns:
            if any(re.search(pattern, line) for line in lines):
                raise _not_read(name, _CONVERT)


def refuse_archive(members: Sequence[str]) -> None:
    """Refuse a zip file that is not a workbook."""
    if "word/document.xml" in members:
        raise _not_read("a Word document", _SAVE_AS_TABLE)
    if "content.xml" in members:
        raise _not_read("an OpenDocument file", _SAVE_AS_TABLE)
    if "xl/workbook.bin" in members:
        raise _not_read("an .xlsb workbook", _SAVE_AS_TABLE)
    if "[Content_Types].xml" not in members:
        raise _not_read("a zip archive", _UNPACK)


def _not_read(name: str, cure: str) -> Problem:
    return Problem(f"this is {name}, a format that is not read; {cure}")
