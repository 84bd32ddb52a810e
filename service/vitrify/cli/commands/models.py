"""`vitrify models`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from vitrify.cli import registry
from vitrify.cli.registry import FILE, VERSION, checked_name

if TYPE_CHECKING:
    from vitrify.usecases.models import ModelVersion

_Command = TypeVar("_Command", bound=Callable[..., None])
_name = click.argument("name", type=checked_name)
_version = click.argument("version", type=VERSION)
_reason = click.option("--reason", default="", help="Why, for the history.")
_COLUMNS = ("name", "version", "champion", "origin", "family", "rows", "rmse", "coverage")


def _data_options(function: _Command) -> _Command:
    for option in (
        click.option("--interval", help="The interval method, such as scaled_conformal."),
        registry.group_options,
        click.option("--log", is_flag=True, help="Model the natural log of the target."),
        click.option(
            "--celsius", type=float, help="The test's temperature, if the heading has none."
        ),
        click.option("--unit", help="The target's unit, if its heading has none."),
        click.option("--target", required=True, help="The column to predict."),
        click.option(
            "--dataset", required=True, multiple=True, help="NAME or NAME:VERSION; repeat to pool."
        ),
    ):
        function = option(function)
    return function


def _data(name: str, dataset: tuple[str, ...], log: bool, **rest: object) -> dict[str, object]:
    rest = registry.with_group(rest)
    choices = [dict(zip(("name", "version"), text.split(":", 1), strict=False)) for text in dataset]
    return {"model": name, "datasets": choices, "scale": "log" if log else None, **rest}


def _announce(model: "ModelVersion") -> None:
    from vitrify.learning.groups import describe_holding_out
    from vitrify.learning.promotion import about_skill

    registry.show_table([model], _COLUMNS, as_json=False)
    if model.record.celsius is not None:
        click.echo(f"It holds at {model.record.celsius:g} °C.")
    if model.record.held_out_by:
        click.echo(describe_holding_out(model.record.held_out_by, model.record.data.get("group")))
    below, above = (model.record.data.get(key) or 0 for key in ("below_detection", "above_range"))
    if below or above:
        click.echo(f"Of its rows, {below} are bounds with `<`, and {above} with `>`.")
    for objection in about_skill(model.record):
        click.echo(f"The gate will object: {objection.detail}.")
    click.echo(f"To serve it: vitrify models promote {model.name} {model.version}")


@click.group("models")
def command() -> None:
    """Models of glass properties: train, promote, roll back."""


@command.command()
@_name
@_data_options
@click.option("--family", help="The family of the surrogate, such as gpr or pqm.")
@click.option("--settings", type=FILE, help="Training settings, in YAML or JSON.")
def train(
    name: str,
    dataset: tuple[str, ...],
    log: bool,
    family: str | None,
    interval: str | None,
    settings: Path | None,
    **rest: object,
) -> None:
    """Train the next version of NAME. It serves only once it is promoted."""
    if settings and (family or interval):
        raise click.UsageError("with --settings, give the family and the interval in that file")
    service = registry.service()

    from vitrify.usecases.documents import validate
    from vitrify.usecases.plant_files import read_definition_file
    from vitrify.usecases.training import Training, train_model

    chosen: dict[str, object] = {"interval": {"method": interval} if interval else None}
    if family:
        chosen["surrogate"] = {"family": family}
    given = read_definition_file(settings) if settings else chosen
    request = validate(Training, _data(name, dataset, log, settings=given, **rest))
    _announce(train_model(service, request, registry.author()))


@command.command("add-published")
@click.argument("file", type=FILE)
def add_published(file: Path) -> None:
    """Add a mixture model from the published coefficients in FILE, YAML or JSON."""
    service = registry.service()

    from vitrify.usecases import training
    from vitrify.usecases.documents import validate
    from vitrify.usecases.plant_files import read_definition_file

    request = validate(training.PublishedModel, read_definition_file(file))
    _announce(training.add_published(service, request, registry.author()))


@command.command("import-estimator")
@_name
@click.argument("file", type=FILE)
@_data_options
@click.option("--origin", type=registry.ORIGIN, required=True, help="Of what it was fitted to.")
@click.option("--unseen", is_flag=True, help="It was fitted to no row of the datasets.")
@click.option("--input-unit", type=click.Choice(["mass_fraction", "wt%"]), default="mass_fraction")
def import_estimator(
    name: str,
    file: Path,
    dataset: tuple[str, ...],
    log: bool,
    interval: str | None,
    unseen: bool,
    **rest: object,
) -> None:
    """Add the fitted scikit-learn estimator or pipeline in the joblib FILE, or a .onnx network.

    Opening a joblib file runs code from it: give only one that you trust. An ONNX file is only
    read, and needs --unseen. The datasets size and judge the interval. With --log the model must
    predict the natural log.
    """
    service = registry.service()

    from vitrify.usecases.documents import validate
    from vitrify.usecases.estimators import EstimatorImport, add_estimator, add_network

    method = {"method": interval} if interval else None
    fields = _data(name, dataset, log, interval=method, fitted_to_datasets=not unseen, **rest)
    add = add_network if file.suffix.lower() == ".onnx" else add_estimator
    _announce(add(service, file, validate(EstimatorImport, fields), registry.author()))


@command.command("list")
@click.argument("name", type=checked_name, required=False)
@registry.as_json
def list_all(name: str | None, as_json: bool) -> None:
    """The versions of NAME, or of every model."""
    service = registry.service()

    from vitrify.usecases.models import list_models

    registry.show_table(list_models(service, name), _COLUMNS, as_json)


@command.command()
@_name
@_version
def show(name: str, version: int) -> None:
    """Print a version's record."""
    service = registry.service()

    from vitrify.usecases.models import get_model

    registry.show(get_model(service, name, version))


@command.command()
@_name
@_version
@registry.output_file
def export(name: str, version: int, output: Path) -> None:
    """Write a version as one file."""
    service = registry.service()

    from vitrify.usecases.models import export_model

    registry.write_new(output, export_model(service, name, version))


@command.command("import")
@_name
@click.argument("file", type=FILE)
def import_file(name: str, file: Path) -> None:
    """Check the exported FILE, and keep it as the next version of NAME."""
    service = registry.service()

    from vitrify.usecases.models import MOST_MODEL_BYTES, import_model

    with file.open("rb") as stream:
        content = stream.read(MOST_MODEL_BYTES + 1)
    _announce(import_model(service, name, content, registry.author()))


@command.command()
@_name
@_version
def review(name: str, version: int) -> None:
    """Ask the gate about a version, and change nothing. The exit status is 1 if it objects."""
    service = registry.service()

    from vitrify.usecases import promotion

    if objections := promotion.review(service, name, version).objections:
        registry.show_table(objections, ("check", "detail"), as_json=False)
        raise SystemExit(1)
    click.echo("The gate has no objection")


@command.command()
@_name
@_version
@_reason
@click.option("--override", is_flag=True, help="Over the gate's objections. It needs a reason.")
def promote(name: str, **fields: object) -> None:
    """Put a version into service, in every plant that uses NAME."""
    service = registry.service()

    from vitrify.usecases import promotion
    from vitrify.usecases.documents import validate

    move = promotion.promote(
        service, name, validate(promotion.Promotion, fields), registry.author()
    )
    click.echo(f"{name} version {move.version} is champion")
    if move.overrode:
        registry.show_table(move.overrode, ("check", "detail"), as_json=False)


@command.command()
@_name
@_reason
@click.option("--override", is_flag=True, help="Even after a drift alarm. It needs a reason.")
def rollback(name: str, **fields: object) -> None:
    """Undo the last promotion. Doing so again undoes the one before."""
    service = registry.service()

    from vitrify.usecases import promotion
    from vitrify.usecases.documents import validate

    request = validate(promotion.Rollback, fields)
    move = promotion.roll_back(service, name, request, registry.author())
    click.echo(f"{name} version {move.version} is champion again")


@command.command()
@_name
@registry.as_json
def history(name: str, as_json: bool) -> None:
    """Who changed the champion, when and why."""
    service = registry.service()

    from vitrify.usecases import promotion

    columns = ("created_at", "action", "version", "created_by", "reason", "overrode")
    registry.show_table(promotion.history(service, name), columns, as_json)
