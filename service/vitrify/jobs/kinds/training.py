"""Training a new version of a model. It is stored, and not served."""

from vitrify.jobs.context import JobContext
from vitrify.jobs.kind import Kind
from vitrify.store import models
from vitrify.store.database import Connection
from vitrify.usecases.training import Training, fit_model, load_rows


def run(context: JobContext, request: Training) -> None:
    stored = load_rows(context.service, request)
    context.report(0, 1, "training")
    content = context.run(fit_model, request, stored, context.service.settings.workers)
    context.report(1, 1, "storing")

    def keep(connection: Connection) -> models.ModelSummary:
        name = request.model
        version = models.add_version(connection, name, content, context.created_by, stored.datasets)
        return models.summaries(connection, name=name, version=version)[0]

    context.finish(keep, catalogue=True)


KIND = Kind(Training, run)
