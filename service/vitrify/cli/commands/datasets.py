"""`vitrify datasets`."""

from pathlib import Path

import click

from vitrify.cli import registry
from vitrify.cli.mapping_options import mapping_options
from vitrify.cli.registry import FILE, VERSION, checked_name


@click.group("datasets")
def command() -> None:
    """Tables of glasses to train on."""


@command.command()
@click.argument("name", type=checked_name)
@click.argument("file", type=FILE)
@click.option("--origin", type=registry.ORIGIN, required=True, help="What its values are.")
@click.option("--source", default="", help="Where they come from, and whom to credit.")
@click.option("--plant", help="The plant that keeps the mapping, if not the default one.")
@mapping_options
def add(
    name: str, file: Path, origin: str, source: str, plant: str | None, mapping: object
) -> None:
    """Keep FILE, CSV or xlsx, as the next version of NAME."""
    service = registry.service()

    from vitrify.store.datasets import NewDataset
    from vitrify.usecases.datasets import add_dataset
    from vitrify.usecases.documents import validate
    from vitrify.usecases.mappings import AskedMapping

    new = validate(NewDataset, {"name": name, "origin": origin, "source": source})
    own = AskedMapping.of(mapping).resolved(service, plant)
    dataset = add_dataset(service, new, file, file.name, registry.author(), own)
    click.echo(f"{name} version {dataset.version}: {dataset.rows} glasses, {origin}")
    click.echo(f"components: {', '.join(dataset.components)}")
    for note in dataset.notes:
        click.echo(note)
    registry.show_table(dataset.columns, ("name", "unit", "numbers", "why_not_numbers"), False)


@command.command("list")
@registry.as_json
def list_all(as_json: bool) -> None:
    """Every version of every dataset."""
    service = registry.service()

    from vitrify.usecases.datasets import list_datasets

    columns = ("name", "version", "origin", "rows", "created_at", "source")
    registry.show_table(list_datasets(service), columns, as_json)


@command.command()
@click.argument("name", type=checked_name)
@click.argument("version", type=VERSION, required=False)
def show(name: str, version: int | None) -> None:
    """Describe a version, by default the latest."""
    service = registry.service()

    from vitrify.usecases.datasets import get_dataset

    registry.show(get_dataset(service, name, version))


@command.command()
@click.argument("name", type=checked_name)
@click.argument("version", type=VERSION, required=False)
@registry.output_file
def download(name: str, version: int | None, output: Path) -> None:
    """Write the file as it was added."""
    service = registry.service()

    from vitrify.usecases.datasets import download_dataset

    registry.write_new(output, download_dataset(service, name, version)[1])
