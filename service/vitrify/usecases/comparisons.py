"""Comparing models on a stored dataset or on a file."""

from vitrify.errors import ConflictError, NotFoundError
from vitrify.learning.comparison import Comparison, ComparisonSettings
from vitrify.learning.plant_trial import Vacancy
from vitrify.learning.plots import Plot, draw
from vitrify.store import jobs
from vitrify.store.jobs import Job
from vitrify.usecases.aside import run_aside
from vitrify.usecases.datasets import DatasetChoice, get_dataset
from vitrify.usecases.service import Service

JOB_KIND = "comparison"


class ComparisonRequest(ComparisonSettings):
    """Judge pairings of a model and an interval on a stored dataset."""

    dataset: DatasetChoice
    """The table."""


class DatasetComparison(Comparison):
    """The `result` of a comparison's job."""

    dataset: DatasetChoice
    """The version that was used."""
    origin: str
    """Of its rows, such as `measured` or `simulated`."""


def check_request(service: Service, request: ComparisonRequest) -> None:
    """Refuse what is wrong whatever the table holds."""
    get_dataset(service, request.dataset.name, request.dataset.version)
    vacancy_for(service, request)


def vacancy_for(service: Service, settings: ComparisonSettings) -> Vacancy | None:
    if settings.plant is None:
        return None
    return Vacancy.of(service.site(service.serving_set_id(settings.plant)), settings)


def get_comparison(service: Service, job_id: str) -> Job:
    with service.database.read() as connection:
        job = jobs.get(connection, job_id)
    if job.kind != JOB_KIND:
        raise NotFoundError("no comparison has this id")
    return job


def draw_plot(service: Service, job_id: str, plot: Plot) -> bytes:
    job = get_comparison(service, job_id)
    if job.result is None:
        raise ConflictError(
            f"a comparison has plots once it has succeeded; its state is {job.state}"
        )
    findings = {name: job.result[name] for name in Comparison.model_fields if name in job.result}
    return run_aside(service, draw, Comparison.model_validate(findings), plot)
