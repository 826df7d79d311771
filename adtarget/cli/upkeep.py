"""Commands that work on the whole store."""

from pathlib import Path

import click

from adtarget.cli.context import json_option, open_service, print_figures, print_json
from adtarget.domain import visitors
from adtarget.domain.fields import parse_field
from adtarget.tables import layout
from adtarget.upkeep import backup

_EXAMPLES = 10


@click.command()
@click.option("--repair", is_flag=True, help="Mend what differs.")
@json_option
def check(repair: bool, as_json: bool) -> None:
    """Compare the derived rows with the ledger. Exits 1 if any differ and are not mended."""
    found = open_service().checker.check(repair)
    examples = sorted(found.wrong_rows)[:_EXAMPLES]
    figures = {
        "events": found.events,
        "visitors": found.visitors,
        "typedByHand": found.typed,
        "wrongRows": len(found.wrong_rows),
    }
    if as_json:
        print_json(figures | {"examples": examples, "clean": found.clean, "repaired": repair})
    else:
        print_figures(figures, as_json=False)
        cure = "They are mended." if repair else "To mend them, run: adtarget check --repair"
        click.echo("Clean." if found.clean else f"Wrong, such as {', '.join(examples)}. {cure}")
    if not (found.clean or repair):
        raise SystemExit(1)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--visitor", metavar="KEY", help="Only this address, or user:<id>.")
@json_option
def export(folder: Path, visitor: str | None, as_json: bool) -> None:
    """Write everything stored into a new folder, as JSON Lines."""
    key = visitor and parse_field("--visitor", visitors.visitor_key, visitor)
    print_figures(backup.export(open_service().store, folder, key), as_json)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def restore(folder: Path, as_json: bool) -> None:
    """Read an export into an empty store."""
    service = open_service(check_tables=False)
    layout.create_missing(service.store)
    print_figures(backup.restore(service.store, service.feed, folder), as_json)


COMMANDS = [check, export, restore]
