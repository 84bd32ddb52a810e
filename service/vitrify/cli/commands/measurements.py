"""`vitrify measurements`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vitrify.cli import registry
from vitrify.cli.mapping_options import mapping_options
from vitrify.cli.registry import FILE

if TYPE_CHECKING:
    from vitrify.usecases.measurements import Receipt

_reason = click.option("--reason", required=True, help="Why, for the record.")


@click.group("measurements")
def command() -> None:
    """What the melter and the laboratory found."""


@command.command()
@click.argument("file", type=FILE)
@click.option("--plant", help="By default, the default plant.")
@click.option("--source", help="The laboratory, for rows that name none.")
@click.option("--simulated", is_flag=True, help="Mark every row as simulated.")
@mapping_options
def add(file: Path, mapping: object, **options: object) -> None:
    """Store the measurements in FILE, CSV or xlsx."""
    service = registry.service()

    from vitrify.usecases.documents import validate
    from vitrify.usecases.mappings import AskedMapping
    from vitrify.usecases.measurements import FileOptions, add_file

    given = validate(FileOptions, options)
    own = AskedMapping.of(mapping).resolved(service, given.plant)
    _tell(add_file(service, file, file.name, given, registry.author(), own))


@command.command("list")
@click.option("--plant")
@click.option("--property")
@click.option("--status", help="accepted, held, rejected or superseded.")
@click.option("--limit", default=50, show_default=True)
@registry.as_json
def list_all(as_json: bool, **search: object) -> None:
    """The latest measurements, newest first."""
    service = registry.service()

    from vitrify.store.measurements import Search
    from vitrify.usecases.documents import validate
    from vitrify.usecases.measurements import list_measurements

    found = list_measurements(service, validate(Search, search)).measurements
    columns = ("id", "measured_at", "property", "value", "unit", "status", "held_because")
    registry.show_table(found, (*columns, "number"), as_json)


@command.command()
@click.argument("decision", type=click.Choice(["accept", "reject"]))
@click.argument("ids", nargs=-1, required=True)
@_reason
def review(**ruling: object) -> None:
    """Accept or reject measurements."""
    service = registry.service()

    from vitrify.usecases import measurements
    from vitrify.usecases.documents import validate

    _tell(measurements.review(service, validate(measurements.Ruling, ruling), registry.author()))


@command.command()
@click.argument("id")
@click.argument("value", type=float)
@click.option("--unit", help="By default, the plant's.")
@_reason
def correct(id: str, **amendment: object) -> None:
    """Give a measurement its right VALUE. The old one is kept."""
    service = registry.service()

    from vitrify.usecases import measurements
    from vitrify.usecases.documents import validate

    right = validate(measurements.Amendment, amendment)
    _tell(measurements.correct(service, id, right, registry.author()))


def _tell(receipt: "Receipt") -> None:
    total, held = len(receipt.measurements), [m for m in receipt.measurements if m.status == "held"]
    click.echo(f"{total - receipt.repeated} stored, {receipt.repeated} known already")
    registry.show_notes(receipt.notes)
    for it in held:
        click.echo(f"held for review: {it.id} ({it.property}): {it.held_because}")
    for alarm in receipt.lifted:
        click.echo(f"alarm {alarm.id} on {alarm.model} is lifted: {alarm.lifted_because}")
    for alarm in receipt.alarms:
        widened = ""
        if alarm.widened_version:
            widened = f"; version {alarm.widened_version} now serves"
            widened += f", with intervals {alarm.widening:.3g} times as wide as trained"
        click.echo(f"drift alarm: {alarm.model} version {alarm.version}, {alarm.cause}{widened}")
    for job_id in receipt.retrainings:
        click.echo(f"retraining {job_id} is queued for the server")
