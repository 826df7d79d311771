"""`adtarget report`."""

from collections.abc import Callable
from typing import Any

import click

from adtarget.cli.context import json_option, open_service, print_figures, print_json, print_table
from adtarget.domain.errors import Invalid
from adtarget.reports.question import Question, parse_day
from adtarget.reports.sheet import to_csv

Command = Callable[..., None]


def _common(command: Command) -> Command:
    for option in (
        json_option,
        click.option("--csv", "as_csv", is_flag=True, help="Print CSV."),
        click.option("--comp", metavar="NAME", help="Only this merchant."),
        click.option("--to", "last_day", type=parse_day, metavar="DAY", help="The last day."),
        click.option("--from", "first_day", type=parse_day, metavar="DAY", help="The first day."),
    ):
        command = option(command)
    return command


def _by(fields: str) -> Callable[[Command], Command]:
    return click.option("--by", multiple=True, metavar="FIELD", help=f"{fields}; may repeat.")


@click.group()
def report() -> None:
    """Print figures. Days are local and inclusive."""


@report.command()
@_common
@_by("adId, comp, adHy, placement, strategy or day")
def delivery(**flags: Any) -> None:
    """Impressions, clicks, click rate and spend."""
    _print("delivery", **flags)


@report.command()
@_common
def charges(**flags: Any) -> None:
    """Billed clicks, for an invoice."""
    _print("charges", **flags)


def _print(name: str, as_json: bool, as_csv: bool, **asked: Any) -> None:
    try:
        figures = open_service(ads=True).reports[name](Question(**asked))
    except Invalid as error:
        if error.field not in ("by", "to"):
            raise
        raise click.UsageError(f"--{error}") from None
    if as_json:
        print_json(figures)
    elif as_csv:
        click.echo(to_csv(figures["rows"]), nl=False)
    else:
        print_table(figures.pop("rows"))
        print_figures(figures, as_json=False)


COMMANDS = [report]
