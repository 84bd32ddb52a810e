"""`vitrify optimize`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from vitrify.cli.mapping_options import mapping_options, unit_option

EXIT_INFEASIBLE = 3
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")


@click.command("optimize")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@unit_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write to this .csv, .tsv, .xlsx, .jsonl or .json file, and not to standard output.",
)
@click.option("--plant", help="The plant, if not the default one.")
@click.option(
    "--engine",
    help="gekko, sqp, gekko-full, mip or evolutionary. By default, one that fits the models.",
)
@click.option("--max-chemicals", type=int, help="The most chemicals to use, such as 7.")
@click.option("--confidence", type=float, help="The level of every interval, such as 0.95.")
@click.option("--min-chance", type=float, help="Of truly meeting every limit, such as 0.99.")
@click.option("--min-waste-loading", type=float, help="The least acceptable loading, such as 0.2.")
@click.option("--unavailable", multiple=True, help="A chemical not to use. Repeat it for more.")
@mapping_options
def command(
    file: str,
    unit: str | None,
    mapping: object,
    output: Path | None,
    unavailable: tuple[str, ...],
    **flags: object,
) -> None:
    """Formulate the feeds in FILE, with no server; - is standard input.

    A table (CSV, TSV, xlsx, JSON or JSON Lines, a feed a row) gives a row for each feed, with its
    status. One JSON request, or one bare feed, gives the whole answer as JSON, and exit status 3
    if no recipe is feasible. With no size, a feed makes 1000 kg of glass. Answers are stored as
    planning outcomes.
    """
    # As in a worker: the same digits, and NumPy starts sooner.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from vitrify.settings import read_settings
    from vitrify.usecases.feed_file import holds_one_request, read_request
    from vitrify.usecases.service import open_service

    if output and not (folder := output.resolve().parent).is_dir():
        raise click.BadParameter(f"there is no folder {folder}", param_hint="--output")
    if output and output.exists() and file != "-" and output.samefile(file):
        raise click.BadParameter("it would overwrite FILE", param_hint="--output")
    options = {name: value for name, value in flags.items() if value is not None}
    if unavailable:
        options["unavailable"] = [name.strip() for own in unavailable for name in own.split(",")]

    with _on_disk(file) as path:
        wants_table = mapping or (output and output.suffix.lower() in _TABLE_SUFFIXES)
        if wants_table or not holds_one_request(path):
            from vitrify.cli.batch import optimize_table
            from vitrify.usecases.batch_intake import FeedFile
            from vitrify.usecases.mappings import AskedMapping

            asked = AskedMapping.of(mapping, unit)
            with open_service(read_settings()) as service:
                optimize_table(service, FeedFile(path, path.name, asked, options), output)
            return
        request, notes = read_request(path, unit, options)

    from vitrify.usecases.optimize import optimize

    with open_service(read_settings()) as service:
        answer = optimize(service, request, "planning", notes=notes).answer
    content = f"{answer.model_dump_json(indent=2)}\n".encode()
    if output:
        output.write_bytes(content)
    else:
        click.echo(content, nl=False)
    if answer.status == "infeasible":
        click.echo(f"No feasible recipe: {answer.detail}", err=True)
        raise SystemExit(EXIT_INFEASIBLE)


@contextmanager
def _on_disk(file: str) -> Iterator[Path]:
    """A table is read twice, which a pipe does not allow."""
    if file != "-" and Path(file).is_file():
        yield Path(file)
        return

    from vitrify.pool.scratch import scratch_folder

    with scratch_folder("input") as folder:
        path = folder / "standard input"
        with click.open_file(file, "rb") as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path
