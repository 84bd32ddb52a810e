"""`vitrify experiments`."""

from pathlib import Path

import click


@click.command("experiments")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--count", type=int, help="How many glasses to suggest; 10 by default.")
@click.option("--unit", help="mol/L, g/L, mg/L, wt% or mass_fraction, if the file does not say.")
@click.option("--plant", help="The plant, if not the default one.")
@click.option(
    "--method",
    help="loading_gain (the default), lagrangian_mean, lagrangian_ei, entropy or random.",
)
@click.option("--seed", type=int, help="Of the search.")
def command(file: Path, unit: str | None, **flags: object) -> None:
    """Suggest glasses for the laboratory to melt, to raise the loading of the feeds in FILE.

    FILE is a table (CSV, TSV, xlsx, JSON or JSON Lines, a feed a row). The answer is JSON. The
    glasses are experiments, never recipes.
    """
    from vitrify.cli.progress import run_with_bar
    from vitrify.jobs.queue import Order
    from vitrify.settings import read_settings
    from vitrify.usecases import experiments
    from vitrify.usecases.service import open_service

    options = {name: value for name, value in flags.items() if value is not None}
    with open_service(read_settings()) as service:
        request = experiments.read_request(service, file, unit, options)
        experiments.check_request(service, request)
        order = Order(experiments.JOB_KIND, request, total=request.count)
        job = run_with_bar(service, order, "glass")
    click.echo(experiments.Experiments.of(job).model_dump_json(indent=2))
