"""CSV, TSV, and their kin with semicolons or bars."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from adtarget.ingest.header import SEARCHED_ROWS, Cells, find_header, to_records
from adtarget.ingest.records import LINE_CHARACTERS, FileSchema, Options, Reading, Record

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}

csv.field_size_limit(LINE_CHARACTERS)


def read(lines: Iterator[str], schema: FileSchema, options: Options) -> Reading:
    head = list(islice(lines, SEARCHED_ROWS))
    trials = [(n, mark) for n, line in enumerate(head) if line.strip() for mark in _SEPARATORS]
    rows = [
        (trial, next(csv.reader([head[trial[0]]], delimiter=trial[1], skipinitialspace=True)))
        for trial in trials
    ]
    index, header = find_header(rows, schema, options)
    above, separator = trials[index]
    skipped = above + 1 if header.cells else 0
    body = _rows(chain(head[skipped:], lines), separator, skipped)
    return header.reading(f"text separated by {_SEPARATORS[separator]}", to_records(header, body))


def _rows(lines: Iterator[str], separator: str, line: int) -> Iterator[tuple[int, Cells] | Record]:
    """Each row with its first line. A stray quote costs its own line, and not those after it."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while text := again.popleft() if again else next(lines, ""):
            taken.append(text)
            yield text

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield line + 1, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            line += 1
            first, *rest = taken
            again.extendleft(reversed(rest))
            taken.clear()
            if first.count('"') % 2:
                yield Record(line, {}, "has a quote that is never closed", first.rstrip("\r\n"))
            else:
                # Such as a space typed after a closing quote.
                yield line, next(csv.reader([first], delimiter=separator, skipinitialspace=True))
