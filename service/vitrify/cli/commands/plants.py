"""`vitrify plants`."""

from pathlib import Path

import click

from vitrify.cli import registry
from vitrify.cli.registry import FILE, VERSION, checked_name


@click.group("plants")
def command() -> None:
    """Plants: their chemicals, limits and models."""


@command.command()
@click.argument("file", type=FILE)
def create(file: Path) -> None:
    """Serve FILE, YAML or JSON, as the next version of the plant that it names."""
    service = registry.service()

    from vitrify.formulation.plant import Plant
    from vitrify.usecases.documents import validate
    from vitrify.usecases.plant_files import read_definition_file
    from vitrify.usecases.plants import create_plant

    plant = validate(Plant, read_definition_file(file))
    created = create_plant(service, plant, registry.author())
    note = ", on simulated data" if created.plant.simulated else ""
    click.echo(f"{plant.name} version {created.plant.version} is in service{note}")
    for feed, loading in zip(plant.reference_feeds, created.reference_waste_loadings, strict=True):
        click.echo(f"{feed.id or 'reference feed'}: waste loading {loading:.1%}")
    for warning in created.warnings:
        click.echo(f"warning: {warning}")


@command.command("list")
@registry.as_json
def list_all(as_json: bool) -> None:
    """Every plant, retired ones too."""
    service = registry.service()

    from vitrify.usecases.plants import list_plants

    columns = ("name", "version", "is_default", "simulated", "retired_at")
    registry.show_table(list_plants(service), columns, as_json)


@command.command()
@click.argument("name", type=checked_name)
@click.argument("version", type=VERSION, required=False)
@registry.as_json
def show(name: str, version: int | None, as_json: bool) -> None:
    """Print a version, by default the latest, as YAML that `create` takes."""
    service = registry.service()

    from vitrify.usecases.plant_files import plant_as_yaml
    from vitrify.usecases.plants import get_plant

    plant = get_plant(service, name, version)
    if as_json:
        registry.show(plant)
    else:
        click.echo(plant_as_yaml(plant.definition).encode(), nl=False)


@command.command()
@click.argument("name", type=checked_name)
def default(name: str) -> None:
    """Let NAME serve the requests that name no plant."""
    service = registry.service()

    from vitrify.usecases.plants import make_default

    make_default(service, name, registry.author())
    click.echo(f"{name} is the default plant")


@command.command()
@click.argument("name", type=checked_name)
def retire(name: str) -> None:
    """Take NAME out of service. Its outcomes stay, and a new version brings it back."""
    service = registry.service()

    from vitrify.usecases import plants

    plants.retire(service, name, registry.author())
    click.echo(f"{name} is retired")
