"""`vitrify drift`."""

import click

from vitrify.cli import registry


@click.command("drift")
@click.option("--plant", type=registry.checked_name, help="By default, all in service.")
@registry.as_json
def command(plant: str | None, as_json: bool) -> None:
    """How the served intervals are holding against measurements."""
    service = registry.service()

    from vitrify.usecases.drift import report

    figures = ("measurements", "coverage", "bias_sd", "evidence", "in_alarm", "widening", "held")
    lines = report(service, plant).properties
    registry.show_table(lines, ("plant", "property", "version", *figures), as_json)
