"""Training a new version of a model. It is stored, and not served."""

from vitrify.jobs.context import JobContext
from vitrify.jobs.kind import Kind
from vitrify.learning.record import record_of
from vitrify.store import models
from vitrify.store.database import Connection
from vitrify.surrogates.base import HeldOutBy
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.usecases.training import Training, fit_model, load_rows


class TrainedModel(models.ModelSummary):
    """The new version, and how its rows were grouped."""

    group: str | None
    """The column that named the groups."""
    held_out_by: HeldOutBy | None
    """What was held out whole: each `group`, each `cluster` of like glasses, or each `glass`."""


def run(context: JobContext, request: Training) -> None:
    stored = load_rows(context.service, request)
    context.report(0, 1, "training")
    content = context.run(fit_model, request, stored, context.service.settings.workers)
    record = record_of(PropertyModel.from_bytes(content))
    context.report(1, 1, "storing")

    def keep(connection: Connection) -> TrainedModel:
        name = request.model
        version = models.add_version(connection, name, content, context.created_by, stored.datasets)
        (summary,) = models.summaries(connection, name=name, version=version)
        group = record.data["group"]
        return TrainedModel(
            **dict(summary), group=str(group) if group else None, held_out_by=record.held_out_by
        )

    context.finish(keep, catalogue=True)


KIND = Kind(Training, run)
