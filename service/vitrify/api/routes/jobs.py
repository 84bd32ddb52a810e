"""`/v1/jobs`."""

from typing import Annotated

from fastapi import Query, Response

from vitrify.api.context import TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.jobs import queue
from vitrify.store.jobs import Job, JobPage, JobSearch

router = guarded_router("jobs")


@router.get("/jobs", response_model=JobPage, response_description="A page, newest first")
def list_jobs(search: Annotated[JobSearch, Query()], service: TheService) -> Response:
    """Background work of every kind."""
    return reply(queue.list_jobs(service, search))


@router.get(
    "/jobs/{id}", response_model=Job, response_description="The job", responses=documented(404)
)
def get_job(id: str, service: TheService) -> Response:
    """Its state and progress and, once it has succeeded, its result."""
    return reply(queue.get_job(service, id))


@router.post(
    "/jobs/{id}/cancel",
    response_model=Job,
    response_description="The cancelled job",
    responses=documented(404, 409),
)
def cancel_job(id: str, service: TheService) -> Response:
    """Stop a job that is queued or running."""
    return reply(queue.cancel_job(service, id))
