"""Questions about one stored formulation."""

from fastapi import Response

from vitrify.analysis.explanation import Explanation
from vitrify.analysis.flexibility import Flexibility, FlexibilityRequest
from vitrify.analysis.monte_carlo import MonteCarlo, MonteCarloRequest
from vitrify.api.context import TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.usecases import analyses
from vitrify.usecases.steps.listing import Steps, steps_of

router = guarded_router("formulations")


@router.get(
    "/formulations/{id}/explanation", response_model=Explanation, responses=documented(404, 409)
)
def explain_formulation(id: str, service: TheService) -> Response:
    """What each binding limit costs, what each analyte does, or the smallest conflict."""
    return reply(analyses.explain(service, id))


@router.post(
    "/formulations/{id}/flexibility",
    response_model=Flexibility,
    responses=documented(400, 404, 409, 413),
)
def find_flexibility(
    id: str, service: TheService, request: FlexibilityRequest | None = None
) -> Response:
    """How far the feed may drift before this recipe fails, or before none reaches a loading."""
    return reply(analyses.flexibility(service, id, request or FlexibilityRequest()))


@router.post(
    "/formulations/{id}/monte-carlo",
    response_model=MonteCarlo,
    responses=documented(400, 404, 409, 413),
)
def run_monte_carlo(
    id: str, service: TheService, request: MonteCarloRequest | None = None
) -> Response:
    """Check the recipe's first-order process uncertainty by drawing batches."""
    return reply(analyses.monte_carlo(service, id, request or MonteCarloRequest()))


@router.get("/formulations/{id}/steps", response_model=Steps, responses=documented(404))
def list_steps(id: str, service: TheService) -> Response:
    """The state of a batch and all its steps, from the id of any of them."""
    return reply(steps_of(service, id))
