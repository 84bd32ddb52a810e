"""`vitrify retrain`."""

import click

from vitrify.cli import registry


@click.command("retrain")
@click.argument("property")
@click.option("--plant", help="By default, the default plant.")
@click.option("--include-simulated", is_flag=True, help="Train on simulated measurements too.")
def command(**request: object) -> None:
    """Train a challenger for PROPERTY on the measurements, and print the comparison."""
    service = registry.service()

    from vitrify.cli.progress import run_with_bar
    from vitrify.jobs.retrainings import retraining_order
    from vitrify.usecases.documents import validate
    from vitrify.usecases.retraining import Retraining, RetrainingResult

    job = run_with_bar(service, retraining_order(service, validate(Retraining, request)))
    registry.show(RetrainingResult.model_validate(job.result))
