"""Commands for API keys."""

import click

from adtarget.app.keys import MERCHANT, ROLES
from adtarget.catalogue import names
from adtarget.cli.context import json_option, open_app, print_json, print_table, tell
from adtarget.domain import values


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.option("--role", type=click.Choice(ROLES), required=True)
@click.option("--comp", type=values.name, metavar="NAME", help="The merchant, for that role.")
@click.option("--name", type=values.name, metavar="TEXT", help="A note of who holds it.")
@json_option
def create(role: str, comp: str | None, name: str | None, as_json: bool) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    if (role == MERCHANT) != bool(comp):
        raise click.UsageError("--comp goes with --role merchant, which needs it")
    app = open_app(ads=bool(comp))
    if comp:
        comp = names.merchant_spelling(app.catalogue, comp)
        names.warn_unless_merchant(app.catalogue, comp)
    key, api_key = app.keys.create(role, comp, name)
    if as_json:
        print_json({"key": key, **api_key.to_fields()})
    else:
        tell(f"Its id is {api_key.id}. The key cannot be shown again:")
        click.echo(key)


@keys.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the keys, by id."""
    stored = open_app().keys
    stored.reload()
    rows = [
        api_key.to_fields()
        for api_key in sorted(stored.by_hash.values(), key=lambda key: key.created or "")
    ]
    if as_json:
        print_json({"keys": rows})
    else:
        print_table(rows)


@keys.command()
@click.argument("id_or_key")
def revoke(id_or_key: str) -> None:
    """Revoke a key. No worker accepts it once this returns."""
    click.echo(f"Revoked {open_app().keys.revoke(id_or_key).id}.")


COMMANDS = [keys]
