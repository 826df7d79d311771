"""Splits a stream into lines of text. A line over the limit is rejected, and the rest are read."""

import io
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import IO

from adtarget.domain.errors import Invalid, Problem
from adtarget.ingest.records import LINE_CHARACTERS, Record

TOO_LONG = Invalid("a line", f"is longer than {LINE_CHARACTERS:,} characters")

_MOST_SKIPPED = 64 * LINE_CHARACTERS
_SHOWN_CHARACTERS = 1000
_ENDS = ("\n", "\r")


class Lines:
    """Gives an empty line in place of one that is too long, so that the numbering holds."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._skipped = 0
        self.too_long: deque[Record] = deque()

    def __iter__(self) -> Iterator[str]:
        for number in count(1):
            line = self._text.readline(LINE_CHARACTERS + len("\r\n"))
            if not line:
                return
            if len(line) > LINE_CHARACTERS and len(line.rstrip("\r\n")) > LINE_CHARACTERS:
                self._skip(number, line)
                line = "\n"
            yield line.removeprefix("\ufeff") if number == 1 else line

    def with_rejected(self, records: Iterator[Record]) -> Iterator[Record]:
        """The records that a reader made of these lines, and one for each line it never saw."""
        for record in records:
            while self.too_long and self.too_long[0].line < record.line:
                yield self.too_long.popleft()
            yield record
        yield from self.too_long

    def _skip(self, number: int, piece: str) -> None:
        self.too_long.append(Record(number, {}, TOO_LONG, piece[:_SHOWN_CHARACTERS]))
        while piece:
            self._skipped += len(piece)
            if self._skipped > _MOST_SKIPPED:
                raise Problem(
                    f"line {number}: {TOO_LONG}, and reading stops once such lines"
                    f" hold {_MOST_SKIPPED:,} in all"
                )
            piece = "" if piece.endswith(_ENDS) else self._text.readline(LINE_CHARACTERS)
