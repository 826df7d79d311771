"""Opens a file, and reads it with the reader for its format."""

import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

from adtarget.domain.errors import Problem
from adtarget.ingest.formats import access_log, delimited, json_lines, typed
from adtarget.ingest.normalise import normalised
from adtarget.ingest.records import LINE_CHARACTERS, FileSchema, Options, Reading

_TEXT = {"csv": delimited.read, "jsonl": json_lines.read, "access-log": access_log.read}
_BINARY = {"parquet": typed.read_parquet, "xlsx": typed.read_xlsx}
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}

FORMATS = [*_TEXT, *_BINARY]


@contextmanager
def reading(file: IO[bytes], name: str, schema: FileSchema, options: Options) -> Iterator[Reading]:
    """Detect the format and read the file. Any fault in it becomes a `Problem` that names it."""
    try:
        with ExitStack() as stack:
            read = _read(file, schema, options, stack)
            yield read._replace(records=normalised(read.records, options))
    except UnicodeError:
        raise Problem(
            f"{name} is not {options.encoding} text; pass --encoding, such as gbk, cp1252 or utf-16"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Problem(f"{name} is not a whole gzip file: {error}") from None
    except Problem as error:
        # A subclass, such as StoreUnavailable, is not about the file.
        if type(error) is not Problem:
            raise
        raise Problem(f"{name}: {error}") from None


def _read(file: Any, schema: FileSchema, options: Options, stack: ExitStack) -> Reading:
    stream = file if hasattr(file, "peek") else io.BufferedReader(file)
    if gzipped := stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    name = options.format or _SIGNATURES.get(stream.peek(4)[:4])
    if name in _BINARY:
        if gzipped or not stream.seekable():
            copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        return _BINARY[name](stream, schema, options)
    lines = _lines(stream, options.encoding)
    head = list(islice(lines, 20))
    return _TEXT[name or _text_format(head)](chain(head, lines), schema, options)


def _text_format(head: list[str]) -> str:
    if any(access_log.LINE.match(line) for line in head):
        return "access-log"
    is_list = "".join("".join(head).split()).startswith("[{")
    return "jsonl" if is_list or any(re.match(r'\s*{\s*"', line) for line in head) else "csv"


def _lines(stream: IO[bytes], encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding, newline="")
    line = text.readline(LINE_CHARACTERS).removeprefix("\ufeff")
    while line:
        if len(line) == LINE_CHARACTERS:
            raise Problem(f"a line is longer than {LINE_CHARACTERS:,} characters")
        yield line
        line = text.readline(LINE_CHARACTERS)
