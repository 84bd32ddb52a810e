"""The options with which every command that reads a file says how to read it."""

import functools
from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option("--mapping", "_name", metavar="NAME", help="A mapping that the plant keeps."),
    click.option(
        "--column",
        "_columns",
        multiple=True,
        metavar="HEADING=NEW",
        help="Read a column under another heading, as in 'Transfer=volume_l'. May be repeated.",
    ),
    click.option(
        "--ignore",
        "_ignore",
        multiple=True,
        metavar="HEADING",
        help="Do not read this column, or 'line 7'. May be repeated.",
    ),
    click.option("--sheet", "_sheet", help="The sheet that holds the table."),
    click.option(
        "--basis", "_basis", metavar="wt%|mol%", help="Whether oxides are by mass or by moles."
    ),
    click.option(
        "--encoding", "_encoding", help="Of a text file that is not UTF-8, such as windows-1252."
    ),
)
unit_option = click.option("--unit", help="Such as mol/L, mg/L or wt%, if the file does not say.")


def mapping_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as `mapping`: the fields of an `AskedMapping` that were given."""

    @functools.wraps(command)
    def with_mapping(**flags: Any) -> None:
        own = {name[1:]: flags.pop(name) for name in list(flags) if name.startswith("_")}
        pairs = [text.rpartition("=") for text in own["columns"]]
        if not all(old.strip() and new.strip() for old, _, new in pairs):
            raise click.BadParameter("write it as HEADING=NEW", param_hint="--column")
        own["columns"] = {old.strip(): new.strip() for old, _, new in pairs}
        command(**flags, mapping={name: value for name, value in own.items() if value})

    return functools.reduce(lambda inner, option: option(inner), _OPTIONS[::-1], with_mapping)
