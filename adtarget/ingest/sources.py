"""Opens a file, and reads it with the reader for its format."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from adtarget.domain.errors import Problem
from adtarget.ingest.formats import delimited
from adtarget.ingest.records import LINE_CHARACTERS, Options, Reading, Shape


def read(file: BinaryIO, name: str, shape: Shape, options: Options) -> Reading:
    stream = gzip.GzipFile(fileobj=file) if Path(name).suffix == ".gz" else file
    return delimited.read(_lines(stream, options.encoding), shape, options)


def _lines(stream: BinaryIO | gzip.GzipFile, encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding, newline="")
    line = text.readline(LINE_CHARACTERS).removeprefix("\ufeff")
    while line:
        if len(line) == LINE_CHARACTERS:
            raise Problem(f"a line is longer than {LINE_CHARACTERS:,} characters")
        yield line
        line = text.readline(LINE_CHARACTERS)
