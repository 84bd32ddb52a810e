"""`/v1/experiments`."""

from fastapi import Response

from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.jobs.queue import Order, submit
from vitrify.learning.experiments.request import ExperimentRequest
from vitrify.usecases import experiments
from vitrify.usecases.experiments import Experiments

router = guarded_router("experiments")


@router.post(
    "/experiments",
    status_code=202,
    response_model=Experiments,
    response_description="The queued search",
    responses=documented(400, 404, 409, 413),
)
def start_experiments(
    request: ExperimentRequest, service: TheService, caller: Caller, key: IdempotencyKey = None
) -> Response:
    """Find the glasses that the laboratory should melt next, to raise these feeds' loading."""
    experiments.check_request(service, request)
    order = Order(experiments.JOB_KIND, request, total=request.count)
    submitted = submit(service, order, caller, key)
    return accepted(submitted, Experiments.of(submitted.answer), under="experiments")


@router.get(
    "/experiments/{id}",
    response_model=Experiments,
    response_description="The search",
    responses=documented(404),
)
def get_experiments(id: str, service: TheService) -> Response:
    """Its state and progress, and then the glasses. They are experiments, never recipes."""
    return reply(experiments.get_experiments(service, id))
