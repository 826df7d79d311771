"""Saves rejected rows as CSV, under the fields' own names, to be mended and loaded again."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import orjson

from adtarget.domain.sheets import to_sheet
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.records import REJECT_COLUMNS, Record


@contextmanager
def saving_rejects(counts: LoadCounts, path: Path) -> Iterator[None]:
    """Rows wait in a temporary file, since the columns are known only at the end."""
    names: dict[str, None] = {}
    with path.open("w", newline="", encoding="utf-8") as output, TemporaryFile() as waiting:

        def keep(file: str, record: Record, reason: str) -> None:
            names.update(dict.fromkeys(record.fields))
            about = zip(REJECT_COLUMNS, (file, record.line, reason, record.raw), strict=True)
            row = {name: _cell(value) for name, value in record.fields.items()} | dict(about)
            waiting.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))

        counts.on_reject = keep
        try:
            yield
        finally:
            writer = csv.DictWriter(output, [*names, *REJECT_COLUMNS])
            writer.writeheader()
            waiting.seek(0)
            for line in waiting:
                writer.writerow({name: to_sheet(cell) for name, cell in orjson.loads(line).items()})


def _cell(value: object) -> str:
    if isinstance(value, list):
        return orjson.dumps(value, default=str).decode()
    return "" if value is None else str(value)
