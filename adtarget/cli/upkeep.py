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
@click.option("--repair", is_flag=True, help="Mend what differs, and purge what is erased.")
@json_option
def check(repair: bool, as_json: bool) -> None:
    """Compare rows and accounts with the ledger. Exits 1 if any differ, unless mended."""
    service = open_service()
    if repair:
        service.eraser.purge()
        service.guard.prune()
        service.analysis.refresh_archive()
    found = service.checker.check(repair)
    examples = [*sorted(found.wrong_rows)[:_EXAMPLES], *sorted(found.wrong_accounts)[:_EXAMPLES]]
    figures = {
        "events": found.events,
        "visitors": found.visitors,
        "typedByHand": found.typed,
        "awaitingPurge": found.hidden,
        "wrongRows": len(found.wrong_rows),
        "wrongAccounts": len(found.wrong_accounts),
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
    """Write everything stored into a new folder, as JSON Lines. What is erased is purged first."""
    key = visitor and parse_field("--visitor", visitors.visitor_key, visitor)
    service = open_service()
    service.eraser.purge()
    print_figures(backup.export(service.store, folder, key), as_json)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def restore(folder: Path, as_json: bool) -> None:
    """Read an export into an empty store."""
    service = open_service(check_tables=False)
    layout.create_missing(service.store)
    print_figures(backup.restore(service.store, service.feed, folder), as_json)


@click.command()
@click.argument("key")
def erase(key: str) -> None:
    """Erase a visitor: an address, or user:<id>."""
    key = parse_field("KEY", visitors.visitor_key, key)
    open_service().eraser.erase(key)
    click.echo(f"Erased {key}. The next build or check --repair also purges the ledger.")


@click.command()
@click.argument("charge")
def void(charge: str) -> None:
    """Take back a charge, by its id in `report charges`."""
    service = open_service()
    bill = service.biller.void(charge.strip().encode(errors="replace")).bill
    click.echo(f"Void: {bill.amount} {service.settings.currency} charged to {bill.comp}.")


COMMANDS = [erase, void, check, export, restore]
