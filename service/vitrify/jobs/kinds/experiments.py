"""Choosing glasses to melt, on the models that the plant serves when the job starts."""

from vitrify.jobs.context import JobContext
from vitrify.jobs.kind import Kind
from vitrify.learning.experiments.request import ExperimentRequest
from vitrify.learning.experiments.suggestion import suggest


def run(context: JobContext, request: ExperimentRequest) -> None:
    model_set_id = context.service.serving_set_id(request.plant)
    suggestions = context.run_with_site(model_set_id, suggest, request, context.report)
    context.finish(lambda _: suggestions)


KIND = Kind(ExperimentRequest, run)
