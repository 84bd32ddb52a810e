"""Comparing models on a stored dataset. Each step runs in one of the job's own workers."""

import operator

from vitrify.jobs.context import JobContext
from vitrify.jobs.kind import Kind
from vitrify.learning.comparison import ComparisonSettings
from vitrify.learning.study import Study
from vitrify.usecases.comparisons import ComparisonRequest, DatasetComparison, vacancy_for
from vitrify.usecases.datasets import DatasetChoice, open_dataset


def run(context: JobContext, request: ComparisonRequest) -> None:
    dataset, table = open_dataset(context.service, request.dataset.name, request.dataset.version)
    # The request's own class would make every worker import the store.
    settings = ComparisonSettings(**{k: v for k, v in request if k != "dataset"})
    study = context.run(Study.of, table, settings, vacancy_for(context.service, settings))
    findings = context.map(operator.call, study.steps(), "fitting")
    result = DatasetComparison(
        **dict(context.run(study.conclude, findings)),
        dataset=DatasetChoice(name=dataset.name, version=dataset.version),
        origin=dataset.origin,
    )
    context.finish(lambda _: result)


KIND = Kind(ComparisonRequest, run)
