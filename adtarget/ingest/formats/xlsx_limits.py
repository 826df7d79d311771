"""Checks a workbook's size before it is parsed, since the parser holds each cell whole."""

import re
from zipfile import ZipFile, ZipInfo

from adtarget.domain.errors import Problem, shorten
from adtarget.ingest.records import LINE_CHARACTERS

ROWS = 1_048_576

# Real sheets unpack to some tens of times their size. One repeated letter gives a thousand.
_MOST_EXPANSION = 300
_ALWAYS_ALLOWED_BYTES = 32 * 1024 * 1024
_CELL = re.compile(rb'\br="([A-Z]{1,3}\d{1,10})"')


def refuse_oversized(archive: ZipFile) -> None:
    for part in archive.infolist():
        if part.file_size > LINE_CHARACTERS and part.filename.endswith((".xml", ".rels")):
            _check(archive, part)


def _check(archive: ZipFile, part: ZipInfo) -> None:
    name, previous = shorten(part.filename), b""
    expands_too_far = part.file_size > _MOST_EXPANSION * part.compress_size
    with archive.open(part) as stream:
        while chunk := stream.read(LINE_CHARACTERS):
            # With no tag in it, the whole chunk is within one value.
            if len(chunk) == LINE_CHARACTERS and b"<" not in chunk:
                cells = _CELL.findall(previous)
                cell = f"the cell {cells[-1].decode()}" if cells else "a cell"
                raise Problem(f"{cell} in {name} is longer than {LINE_CHARACTERS:,} bytes")
            if expands_too_far and stream.tell() > _ALWAYS_ALLOWED_BYTES:
                raise Problem(
                    f"{name} unpacks to {part.file_size:,} bytes, which is over"
                    f" {_MOST_EXPANSION} times its size in the workbook"
                )
            previous = chunk
