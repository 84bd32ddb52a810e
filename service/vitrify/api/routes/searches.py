"""`/v1/searches`."""

from fastapi import Response

from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.jobs.queue import submit
from vitrify.jobs.searches import search_order
from vitrify.store.jobs import Job
from vitrify.usecases.searches import SearchRequest

router = guarded_router("formulations")


@router.post(
    "/searches",
    status_code=202,
    response_model=Job,
    response_description="The queued job",
    responses=documented(400, 409, 413),
)
def start_search(
    request: SearchRequest, service: TheService, caller: Caller, key: IdempotencyKey = None
) -> Response:
    """Search long with engine `evolutionary`. The job's result holds a `formulation_id`."""
    return accepted(submit(service, search_order(service, request), caller, key))
