"""`vitrify inspect`."""

import json
from pathlib import Path

import click

from vitrify.cli import registry
from vitrify.cli.mapping_options import mapping_options, unit_option


@click.command("inspect")
@click.argument("file", type=registry.FILE)
@click.option(
    "--kind",
    type=click.Choice(["feeds", "glasses", "measurements"]),
    default="feeds",
    show_default=True,
    help="What the file holds.",
)
@click.option("--plant", help="The plant, if not the default one.")
@unit_option
@mapping_options
@registry.as_json
def command(
    file: Path, unit: str | None, mapping: object, as_json: bool, **options: object
) -> None:
    """Show how each column of FILE is read, and its first rows. Nothing is stored.

    The exit status is 1 if the file would be refused.
    """
    service = registry.service()

    from vitrify.usecases.documents import validate
    from vitrify.usecases.mappings import AskedMapping
    from vitrify.usecases.previews import PreviewOptions, preview

    asked = AskedMapping.of(mapping, unit)
    found = preview(service, file, file.name, asked, validate(PreviewOptions, options))
    if as_json:
        registry.show(found)
    else:
        registry.show_table(found.columns, ("heading", "read_as", "unit", "unsettled"), False)
        click.echo(f"\nThe first rows, of {found.row_count:,}:")
        for row in found.first_rows:
            click.echo(json.dumps({name: value for name, value in row.items() if value != ()}))
        registry.show_notes(found.notes)
    if found.refusal:
        raise click.ClickException(found.refusal)
