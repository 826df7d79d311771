"""What every command needs: the service, and a way to print."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import click
import orjson

from adtarget.service import Service
from adtarget.settings import read_settings

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_service(*, check_tables: bool = True, **overrides: Any) -> Service:
    """The service that the environment describes. It closes when the command ends."""
    given = {name: value for name, value in overrides.items() if value is not None}
    service = Service(replace(read_settings(os.environ), **given))
    click.get_current_context().call_on_close(service.close)
    tell(f"Store: {service.store}. Time zone: {service.clock.zone}.")
    if check_tables:
        service.check_tables()
    return service


def tell(message: str) -> None:
    """Say something that is no part of the result."""
    click.echo(message, err=True)


def print_json(result: object) -> None:
    click.echo(orjson.dumps(result).decode())


def print_figures(figures: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print_json(figures)
        return
    for name, value in figures.items():
        words = re.sub("(?<=[a-z])([A-Z])", r" \1", name).lower()
        click.echo(f"{words:<20}{value:,}" if type(value) is int else f"{words:<20}{value}")
