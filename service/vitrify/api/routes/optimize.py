"""`/v1/optimize`."""

from typing import Annotated

from fastapi import Body, Response

from vitrify.api import problems
from vitrify.api.context import Caller, IdempotencyKey, TheMetrics, TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.formulation.recipe import Conflict
from vitrify.formulation.request import OptimizeRequest
from vitrify.store.outcomes import Heading
from vitrify.usecases import optimize as usecase
from vitrify.usecases.answers import StoredRecipe

router = guarded_router("formulations")

_EXAMPLE = {
    "feed": {
        "id": "AP-107",
        "unit": "mol/L",
        "volume_l": 1000,
        "composition": {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307},
    }
}


class NoFeasibleRecipe(Conflict, Heading, problems.Problem):
    """No recipe meets every limit. This outcome is stored like any other."""


@router.post(
    "/optimize",
    summary="Formulate one feed",
    response_model=StoredRecipe,
    response_description="The recipe, checked and stored",
    responses={
        **problems.documented(400, 409, 413),
        422: {
            "model": problems.InputProblem | NoFeasibleRecipe,
            "description": "Invalid input, or no feasible recipe",
        },
    },
)
def optimize(
    request: Annotated[OptimizeRequest, Body(examples=[_EXAMPLE])],
    service: TheService,
    caller: Caller,
    metrics: TheMetrics,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """The additions that give the highest waste loading with every interval inside its limits."""
    answer, is_repeat = usecase.optimize(service, request, "live", caller, idempotency_key)
    headers = {"Location": f"/v1/formulations/{answer.id}"}
    if is_repeat:
        headers["Idempotent-Replayed"] = "true"
    else:
        metrics.outcomes.labels(answer.status).inc()
    if isinstance(answer, StoredRecipe):
        return reply(answer, headers)
    fields = {name: value for name, value in answer if name in NoFeasibleRecipe.model_fields}
    problem = NoFeasibleRecipe(**fields | problems.heading(422, "No feasible recipe"))
    return problems.respond(problem, headers)
