"""`/v1/comparisons`."""

from fastapi import Response

from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted, reply
from vitrify.api.guard import guarded_router
from vitrify.api.openapi import BINARY
from vitrify.api.problems import documented
from vitrify.jobs.queue import Order, submit
from vitrify.learning.plots import Plot
from vitrify.store.jobs import Job, JobHeading
from vitrify.usecases import comparisons
from vitrify.usecases.comparisons import ComparisonRequest, DatasetComparison

router = guarded_router("comparisons")


class ComparisonJob(JobHeading):
    """A comparison, with its findings once it has succeeded."""

    request: dict[str, object]
    """What was asked."""
    result: DatasetComparison | None
    """Present once it has succeeded."""


@router.post(
    "/comparisons",
    status_code=202,
    response_model=Job,
    response_description="The queued job",
    responses=documented(400, 404, 409, 413),
)
def start_comparison(
    request: ComparisonRequest, service: TheService, caller: Caller, key: IdempotencyKey = None
) -> Response:
    """Cross-validate pairings of a model and an interval on a dataset. No model is stored."""
    comparisons.check_request(service, request)
    order = Order(comparisons.JOB_KIND, request)
    return accepted(submit(service, order, caller, key), under="comparisons")


@router.get(
    "/comparisons/{id}",
    response_model=ComparisonJob,
    response_description="The comparison",
    responses=documented(404),
)
def get_comparison(id: str, service: TheService) -> Response:
    """Its state and progress, and then its findings."""
    return reply(comparisons.get_comparison(service, id))


@router.get(
    "/comparisons/{id}/plots/{plot}.png",
    response_class=Response,
    responses={200: {"description": "The plot", "content": {"image/png": {"schema": BINARY}}}}
    | documented(404, 409),
)
def get_comparison_plot(id: str, plot: Plot, service: TheService) -> Response:
    """A panel for each model."""
    return Response(comparisons.draw_plot(service, id, plot), media_type="image/png")
