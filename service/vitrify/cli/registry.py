"""What the commands for datasets, models and plants share. Like them, it imports little."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from pydantic import BaseModel

    from vitrify.usecases.service import Service

_Command = TypeVar("_Command", bound=Callable[..., None])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
VERSION = click.IntRange(1, 2**31 - 1)
ORIGIN = click.Choice(["measured", "simulated", "published"])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
output_file = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="A new file.",
)


def group_options(function: _Command) -> _Command:
    """Pass what they give through `with_group`."""
    function = click.option("--no-group", is_flag=True, help="Take every row as independent.")(
        function
    )
    return click.option(
        "--group",
        metavar="COLUMN",
        help="Rows with one label here share an error, and are held out together.  "
        "[default: a column that names the study, source or laboratory]",
    )(function)


def with_group(fields: dict[str, object]) -> dict[str, object]:
    """`fields`, with the two `group_options` as the one field of a request."""
    fields = dict(fields)
    if fields.pop("no_group"):
        if fields["group"] is not None:
            raise click.UsageError("give either --group or --no-group")
        fields["group"] = False
    return fields


def checked_name(text: str) -> str:
    """The type of an argument that names a dataset, a model or a plant."""
    from pydantic import TypeAdapter, ValidationError

    from vitrify.spec import Name

    try:
        return TypeAdapter(Name).validate_python(text)
    except ValidationError:
        raise ValueError("a name is up to 64 letters, digits, `_`, `.` and `-`") from None


def service() -> "Service":
    """The installation that the environment names, open until the command ends."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in a worker: the same digits

    from vitrify.settings import read_settings
    from vitrify.usecases.service import open_service

    return click.get_current_context().with_resource(open_service(read_settings()))


def author() -> str:
    import getpass

    from vitrify.tables.documents import printable

    try:
        return f"{printable(getpass.getuser())} (command line)"
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"


def write_new(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)


def show(value: "BaseModel") -> None:
    click.echo(value.model_dump_json(indent=2))


def show_notes(notes: Iterable[str]) -> None:
    """What was ignored or assumed in a file."""
    for note in notes:
        click.echo(f"Note: {_cell(note)}.", err=True)


def show_table(values: Iterable["BaseModel"], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        from pydantic_core import to_json

        click.echo(to_json(list(values), indent=2))
        return
    rows = [columns, *([_cell(getattr(value, name)) for name in columns] for value in values)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    from datetime import datetime

    match value:
        case None | False | []:
            return ""
        case True:
            return "yes"
        case float():
            return f"{value:.3g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}Z"
        case list():
            return "; ".join(_cell(getattr(item, "detail", item)) for item in value)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))  # a terminal would obey these
