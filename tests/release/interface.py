"""Lists a version's routes, and its commands with their flags."""

import click


def routes_of(app):
    return sorted(
        f"{method} {rule.rule}"
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    )


def commands_of(command, name="adtarget"):
    context = click.Context(command)
    if not isinstance(command, click.Group):
        flags = (flag for one in command.params for flag in one.opts if flag.startswith("-"))
        return {name: {"shows": " ".join(flags)}}
    found = {}
    for word in command.list_commands(context):
        found |= commands_of(command.get_command(context, word), f"{name} {word}")
    return found
