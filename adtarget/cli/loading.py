"""Commands that load files."""

from collections.abc import Sequence
from pathlib import Path

import click

from adtarget.cli.context import json_option, open_service, print_json, tell
from adtarget.ingest import sources
from adtarget.ingest.ads import AdLoader
from adtarget.ingest.events import EventLoader
from adtarget.ingest.loading import Loader, load
from adtarget.ingest.records import Options
from adtarget.ingest.tally import Tally

_files = click.argument("files", nargs=-1, required=True, type=click.Path(exists=True))


@click.group("import")
def import_() -> None:
    """Load ads from a file."""


@import_.command()
@_files
@json_option
def ads(files: Sequence[str], as_json: bool) -> None:
    """Merge ads into the catalogue."""
    service = open_service()
    _run(files, AdLoader(service.adverts, service.feed, service.clock.zone))


@click.command()
@_files
@json_option
def replay(files: Sequence[str], as_json: bool) -> None:
    """Store the events of log files."""
    service = open_service()
    _run(files, EventLoader(service.recorder, service.clock))


def _run(files: Sequence[str], loader: Loader) -> None:
    tally = Tally()
    try:
        for name in files:
            with Path(name).open("rb") as file:
                load(name, sources.read(file, name, loader.shape, Options()).records, loader, tally)
    finally:
        loader.finish()
    for cause, count in tally.causes.most_common():
        tell(f"{count:,} rejected, such as {tally.examples[cause]}")
    print_json(tally.figures())
    if tally.rejected:
        raise SystemExit(1 if tally.rejected == tally.read else 3)


COMMANDS = [import_, replay]
