"""Warns of each flag that can have no effect on a file."""

from adtarget.domain.errors import shorten
from adtarget.domain.warnings import warn
from adtarget.ingest.records import Options, Reading
from adtarget.ingest.schema import FileSchema


def warn_of_unused_flags(
    file: str, kind: str, reading: Reading, schema: FileSchema, options: Options
) -> None:
    given = {*reading.columns, *options.constants}
    no_times = given.isdisjoint(schema.times)
    no_numbers = given.isdisjoint([*schema.numbers, *schema.money])
    for flag, is_unused, reason in (
        ("--encoding", options.encoding and kind in ("parquet", "xlsx"), "it is not a text file"),
        ("--sheet", options.sheet and kind != "xlsx", "it is not a workbook"),
        ("--decimal", options.decimal and no_numbers, "no number is read from it"),
        ("--time-format", options.time_format and no_times, "no time is read from it"),
        ("--timezone", options.zone and no_times, "no time is read from it"),
        ("--timezone", options.zone and kind == "w3c-log", "a W3C log's times are in UTC"),
    ):
        if is_unused:
            warn(f"{flag} has no effect on {file}: {reason}")
    for name, column in options.kept.items():
        if name not in reading.columns:
            warn(f'--keep found no column "{shorten(column)}" at the start of {file}')
