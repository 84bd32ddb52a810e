"""`vitrify retrain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from vitrify.cli import registry

if TYPE_CHECKING:
    from vitrify.usecases.retraining import RetrainingResult


@click.command("retrain")
@click.argument("property")
@click.option("--plant", help="By default, the default plant.")
@click.option("--include-simulated", is_flag=True, help="Train on simulated measurements too.")
@registry.as_json
def command(as_json: bool, **request: object) -> None:
    """Train a challenger for PROPERTY on the measurements, and print the comparison."""
    service = registry.service()

    from vitrify.cli.progress import run_with_bar
    from vitrify.jobs.retrainings import retraining_order
    from vitrify.usecases.documents import validate
    from vitrify.usecases.retraining import Retraining, RetrainingResult

    job = run_with_bar(service, retraining_order(service, validate(Retraining, request)))
    result = RetrainingResult.model_validate(job.result)
    if as_json:
        registry.show(result)
    else:
        click.echo("\n".join(_in_words(result)))


def _in_words(result: "RetrainingResult") -> Iterator[str]:
    yield f"{result.model} version {result.version}, with {result.measurements} measurements"
    for reason, count in result.left_out.items():
        yield f"left out: {count} {reason}"
    for shift in result.shifts:
        yield f"step in level: {shift.step:+.3g} from {shift.first_measurement}"
    contest, replay = result.contest, result.replay
    if contest.champion and contest.challenger:
        errors = (
            f"{contest.challenger.rmse:.3g}, against the champion's {contest.champion.rmse:.3g}"
        )
        yield f"error on {contest.rows} held-out measurements: {errors}"
    if replay and replay.feeds:
        change = replay.mean_loading_change
        loading = "" if change is None else f", mean loading {100 * change:+.2f} wt%"
        recipes = f"{replay.recipes_lost} recipes lost, {replay.recipes_gained} gained"
        yield f"feeds solved again: {len(replay.feeds)}, {recipes}{loading}"
    if replay and replay.undecided:
        yield f"feeds that could not be solved in time: {replay.undecided}"
    for objection in result.objections:
        yield f"the gate objects: {objection.detail}"
    if result.promoted:
        yield "It is champion."
    elif not result.objections:
        yield f"To serve it: vitrify models promote {result.model} {result.version}"
