"""Batches as their users see them."""

from vitrify.errors import NotFoundError
from vitrify.formulation.recipe import Sourced, describe_source
from vitrify.spec import Spec
from vitrify.store import batches, jobs
from vitrify.store.jobs import JobHeading, JobSearch, Paging
from vitrify.usecases.batch_splitting import BatchRequest
from vitrify.usecases.batch_summary import BatchSummary, summarise
from vitrify.usecases.batch_tally import Tally
from vitrify.usecases.service import Service

KIND_NAME = "batch"


class Batch(Sourced, JobHeading):
    """Many feeds, all solved with the plant and model versions that served at the upload."""

    plant: str
    plant_version: int
    property_units: dict[str, str]
    """The unit of each property in the results."""
    request: BatchRequest
    summary: BatchSummary


class BatchPage(Spec):
    """Batches, newest first."""

    batches: list[Batch]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


def get_batch(service: Service, batch_id: str) -> Batch:
    try:
        with service.database.read() as connection:
            job = jobs.get(connection, batch_id)  # first, so a finished batch has its whole tally
            record = batches.get(connection, batch_id)
    except NotFoundError:
        raise NotFoundError("no batch has this id") from None
    source, site = service.source(record.model_set_id), service.site(record.model_set_id)
    own = {
        "plant": source.plant_name,
        "plant_version": source.plant_version,
        "property_units": {name: limits.unit for name, limits in site.plant.properties.items()},
        "summary": summarise(Tally.from_bytes(record.tally)),
    }
    of_job = {name: value for name, value in job if name != "result"}
    return Batch.model_validate(of_job | describe_source(site) | own)


def list_batches(service: Service, paging: Paging) -> BatchPage:
    with service.database.read() as connection:
        page = jobs.page(connection, JobSearch(kind=KIND_NAME, **dict(paging)))
    found = [get_batch(service, job.id) for job in page.jobs]
    return BatchPage(batches=found, next_cursor=page.next_cursor)
