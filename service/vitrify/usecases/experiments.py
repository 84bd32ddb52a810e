"""Asking which glasses to melt next, and fetching the answer."""

from collections.abc import Mapping
from pathlib import Path

from vitrify.errors import InvalidInputError, NotFoundError, TooLargeError
from vitrify.formulation.recipe import ModelReference
from vitrify.formulation.request import Conditions
from vitrify.learning.experiments.request import (
    MOST_FEEDS,
    ExperimentRequest,
    MethodName,
    charge_of,
)
from vitrify.learning.experiments.suggestion import NOTICE, Experiment
from vitrify.store import jobs
from vitrify.store.jobs import Job, JobHeading
from vitrify.tables.feed_chunks import all_notes
from vitrify.tables.feeds import FeedTable
from vitrify.tables.source import Source
from vitrify.usecases.documents import validate
from vitrify.usecases.feed_file import merged_options
from vitrify.usecases.mappings import AskedMapping
from vitrify.usecases.service import Service

JOB_KIND = "experiments"


class Experiments(JobHeading):
    """A search for glasses to melt. Its findings are null until it has succeeded."""

    glasses: list[Experiment] | None = None
    """In the order chosen, so that the first few are the best few."""
    notice: str = NOTICE
    detail: str | None = None
    """Why there are fewer glasses than were asked for."""
    method: MethodName | None = None
    confidence: float | None = None
    """The level of the intervals."""
    models: dict[str, ModelReference] | None = None
    """The model version behind each property."""
    simulated: bool | None = None
    """True if any of them was trained on simulated data."""

    @classmethod
    def of(cls, job: Job) -> "Experiments":
        heading = {name: getattr(job, name) for name in JobHeading.model_fields}
        return cls.model_validate(heading | (job.result or {}))


def read_request(
    service: Service, path: Path, mapping: AskedMapping, options: Mapping[str, object]
) -> tuple[ExperimentRequest, tuple[str, ...]]:
    """From a table of feeds, with its notes. One bad row refuses it: each shapes the answer."""

    def read(plant: object) -> FeedTable:
        name = validate(Conditions, {"plant": plant}).plant
        traces = service.site(service.serving_set_id(name)).plant.trace_units
        return FeedTable.open(Source(path, None, mapping.resolved(service, name)), traces)

    table = read(options.get("plant"))
    given = merged_options(table.options, options)
    if given.get("plant") != options.get("plant"):  # the file itself names it
        table = read(given["plant"])
    if table.row_count > MOST_FEEDS:
        raise TooLargeError(f"it holds {table.row_count} feeds; the most is {MOST_FEEDS}", "file")
    rows = table.first(MOST_FEEDS)
    for row in rows:
        if row.error:
            raise InvalidInputError(row.error, f"line {row.line}")
    request = validate(ExperimentRequest, given | {"feeds": [row.feed for row in rows]})
    return request, all_notes(rows)


def check_request(service: Service, request: ExperimentRequest) -> None:
    """Refuse at once an unknown plant, or a feed that it cannot take."""
    charge_of(service.site(service.serving_set_id(request.plant)), request.feeds)


def get_experiments(service: Service, job_id: str) -> Experiments:
    with service.database.read() as connection:
        job = jobs.get(connection, job_id)
    if job.kind != JOB_KIND:
        raise NotFoundError("no search for experiments has this id")
    return Experiments.of(job)
