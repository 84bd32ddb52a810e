"""`vitrify compare`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vitrify.cli import registry
from vitrify.cli.mapping_options import mapping_options

if TYPE_CHECKING:
    from vitrify.learning.comparison import Comparison, ComparisonSettings
    from vitrify.learning.plant_trial import Vacancy


@click.command("compare")
@click.argument("file", type=registry.FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The property to model.")
@click.option("--log", is_flag=True, help="Model its natural logarithm.")
@registry.group_options
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A family (gpr), with a kernel (svr:poly), or its settings as JSON. May be repeated.",
)
@click.option(
    "--interval",
    "intervals",
    multiple=True,
    help="A method (delta), or its settings as JSON. May be repeated.",
)
@click.option("--all-kernels", is_flag=True, help="Add gpr and svr with every kernel.")
@click.option("--folds", type=int, help="How many parts are held out in turn.  [default: 5]")
@click.option("--seed", type=int, help="Of the folds and the fits.  [default: 0]")
@click.option(
    "--tune",
    type=click.Choice(["grid", "random", "bayesian", "evolutionary"]),
    help="Search each model's settings inside the training folds.",
)
@click.option("--trials", type=int, help="Of each search.  [default: 20, or the whole grid]")
@click.option("--plant", help="Also formulate this stored plant's reference feeds.")
@click.option("--property", help="The plant's name for the target, if it differs.")
@click.option("--engine", help="For those feeds. By default, one that fits each model.")
@click.option(
    "--plots",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="DIR",
    help="Write parity.png and calibration.png here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, and not a table.")
@mapping_options
def command(
    file: Path,
    mapping: object,
    log: bool,
    models: tuple[str, ...],
    intervals: tuple[str, ...],
    tune: str | None,
    trials: int | None,
    plots: Path | None,
    as_json: bool,
    **fields: object,
) -> None:
    """Judge models and intervals on the glasses in FILE, by cross-validation.

    FILE is a table with a row a glass: its oxides, and what was measured. Every sensible pairing
    is tried unless you choose. Only --plant and --mapping need a database.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from pydantic_core import to_json
    from tqdm import tqdm

    from vitrify.learning.comparison import ComparisonSettings
    from vitrify.learning.groups import describe_holding_out
    from vitrify.learning.plots import draw
    from vitrify.learning.study import Study, in_parallel
    from vitrify.settings import read_settings
    from vitrify.tables.glasses import read_glass_table
    from vitrify.tables.source import Source
    from vitrify.usecases.documents import validate
    from vitrify.usecases.mappings import AskedMapping

    if trials is not None and not tune:
        raise click.UsageError("--trials needs --tune")
    fields = registry.with_group(fields) | {
        "scale": "log" if log else None,
        "models": [_settings_of(text, "family") for text in models],
        "intervals": [_settings_of(text, "method") for text in intervals],
        "tuning": tune and {"search": tune, "trials": trials},
    }
    settings = validate(ComparisonSettings, {k: v for k, v in fields.items() if v is not None})
    asked = AskedMapping.of(mapping)
    own = asked.resolved(registry.service() if asked.name else None, settings.plant)
    table = read_glass_table(Source(file, None, own))
    registry.show_notes(table.notes)
    study = Study.of(table, settings, _vacancy(settings))
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    steps = study.steps()
    findings = in_parallel(steps, read_settings().workers)
    comparison = study.conclude(list(tqdm(findings, "fitting", len(steps), unit="step")))
    click.echo(describe_holding_out(comparison.held_out_by, comparison.group), err=True)
    click.echo(to_json(comparison.pairings, indent=2) if as_json else _table(comparison))
    if plots:
        (plots / "parity.png").write_bytes(draw(comparison, "parity"))
        (plots / "calibration.png").write_bytes(draw(comparison, "calibration"))


def _settings_of(text: str, key: str) -> object:
    from vitrify.usecases.documents import parse_json

    if text.lstrip().startswith("{"):
        return parse_json(os.fsencode(text))
    name, _, kernel = text.partition(":")
    return {key: name.strip().lower()} | ({"kernel": kernel} if kernel else {})


def _vacancy(settings: "ComparisonSettings") -> "Vacancy | None":
    if settings.plant is None:
        return None
    from vitrify.usecases.comparisons import vacancy_for

    return vacancy_for(registry.service(), settings)


def _table(comparison: "Comparison") -> str:
    rows, notes = [], []
    for pairing in comparison.pairings:
        scores = pairing.classification
        figures = {
            "RMSE": (pairing.rmse, "#.3g"),
            "log loss": (scores and scores.log_loss, ".3f"),
            "accuracy": (scores and scores.accuracy, ".1%"),
            "90% covers": (pairing.coverage, ".1%"),
            "width": (pairing.width, "#.3g"),
            "RMSCE": (pairing.rmsce, ".3f"),
            "loading": (pairing.waste_loading, ".2%"),
            "solve ms": (pairing.solve_time_s and 1000 * pairing.solve_time_s, ".1f"),
        }
        cells = {name: "-" if x is None else format(x, form) for name, (x, form) in figures.items()}
        rows.append({"model": pairing.model, "interval": pairing.interval} | cells)
        if fault := pairing.error or pairing.plant_error:
            notes.append(f"{pairing.model} with {pairing.interval}: {fault}")
    columns = [[name, *(row[name] for row in rows)] for name in rows[0]]
    padded = [
        [(str.ljust if place < 2 else str.rjust)(cell, max(map(len, cells))) for cell in cells]
        for place, cells in enumerate(columns)
        if set(cells[1:]) != {"-"}
    ]
    title = f"{comparison.target}: {comparison.rows} rows, on the {comparison.scale} scale"
    return "\n".join([title, *map("  ".join, zip(*padded, strict=True)), *notes])
