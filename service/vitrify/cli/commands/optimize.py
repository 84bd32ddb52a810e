"""`vitrify optimize`."""

import os
from pathlib import Path

import click

EXIT_INFEASIBLE = 3


@click.command("optimize")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--unit", help="mol/L, g/L, mg/L, wt% or mass_fraction, if the file does not say.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the answer to this file, and not to standard output.",
)
def command(file: str, unit: str | None, output: Path | None) -> None:
    """Formulate the feed in FILE, with no server.

    FILE is JSON: a request as for POST /v1/optimize, or only its feed; - is standard input. With
    no size, the batch is 1000 kg of glass. The answer is stored as a planning outcome. The exit
    status is 3 if no recipe is feasible.
    """
    # As in a worker: the same digits, and NumPy starts sooner.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from vitrify.settings import read_settings
    from vitrify.usecases.feed_file import read_request
    from vitrify.usecases.optimize import optimize
    from vitrify.usecases.service import open_service

    if output and not output.parent.is_dir():
        raise click.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    if output and output.exists() and file != "-" and output.samefile(file):
        raise click.BadParameter("it would overwrite FILE", param_hint="--output")
    with click.open_file(file, "rb") as stream:
        request = read_request(stream, unit)
    with open_service(read_settings()) as service:
        answer = optimize(service, request, "planning").formulation

    content = f"{answer.model_dump_json(indent=2)}\n".encode()
    if output:
        output.write_bytes(content)
    else:
        click.echo(content, nl=False)
    if answer.status == "infeasible":
        click.echo(f"No feasible recipe: {answer.detail}", err=True)
        raise SystemExit(EXIT_INFEASIBLE)
