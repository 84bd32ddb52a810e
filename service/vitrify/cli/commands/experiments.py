"""`vitrify experiments`."""

from pathlib import Path

import click

from vitrify.cli import registry
from vitrify.cli.mapping_options import mapping_options, unit_option


@click.command("experiments")
@click.argument("file", type=registry.FILE)
@click.option("--count", type=int, help="How many glasses to suggest; 10 by default.")
@unit_option
@click.option("--plant", help="The plant, if not the default one.")
@click.option(
    "--method",
    help="loading_gain (the default), lagrangian_mean, lagrangian_ei, entropy or random.",
)
@click.option("--seed", type=int, help="Of the search.")
@mapping_options
def command(file: Path, unit: str | None, mapping: object, **flags: object) -> None:
    """Suggest glasses for the laboratory to melt, to raise the loading of the feeds in FILE.

    FILE is a table (CSV, TSV, xlsx, JSON or JSON Lines, a feed a row). The answer is JSON. The
    glasses are experiments, never recipes.
    """
    service = registry.service()

    from vitrify.cli.progress import run_with_bar
    from vitrify.jobs.queue import Order
    from vitrify.usecases import experiments
    from vitrify.usecases.mappings import AskedMapping

    options = {name: value for name, value in flags.items() if value is not None}
    asked = AskedMapping.of(mapping, unit)
    request, notes = experiments.read_request(service, file, asked, options)
    registry.show_notes(notes)
    experiments.check_request(service, request)
    order = Order(experiments.JOB_KIND, request, total=request.count)
    registry.show(experiments.Experiments.of(run_with_bar(service, order, "glass")))
