"""`/v1/optimize`, and corrections."""

import time
from typing import Annotated, Any

from fastapi import Body, Response
from starlette.background import BackgroundTask

from vitrify.api import problems
from vitrify.api.context import Caller, IdempotencyKey, TheMetrics, TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.formulation.recipe import Conflict
from vitrify.formulation.request import OptimizeRequest
from vitrify.store.outcomes import Heading
from vitrify.usecases import optimize as usecase
from vitrify.usecases.answers import Formulation, StoredRecipe
from vitrify.usecases.corrections import Correction, correction_request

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


_REFUSALS: dict[int | str, dict[str, Any]] = {
    **problems.documented(400, 409, 413),
    422: {
        "model": problems.InputProblem | NoFeasibleRecipe,
        "description": "Invalid input, or no feasible recipe",
    },
}


@router.post(
    "/optimize",
    summary="Formulate one feed",
    response_model=StoredRecipe,
    response_description="The recipe, checked and stored",
    responses=_REFUSALS,
)
def optimize(
    request: Annotated[OptimizeRequest, Body(examples=[_EXAMPLE])],
    service: TheService,
    caller: Caller,
    metrics: TheMetrics,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """The additions that give the highest waste loading with every interval inside its limits."""
    started = time.perf_counter()
    answer, is_repeat = usecase.optimize(service, request, caller.purpose, caller, idempotency_key)
    response = _render(answer, {"Location": f"/v1/formulations/{answer.id}"})
    if is_repeat:
        response.headers["Idempotent-Replayed"] = "true"
    elif answer.purpose == "live":
        took_s = time.perf_counter() - started
        response.background = BackgroundTask(metrics.count_outcome, answer, took_s)
    return response


def _render(answer: Formulation, headers: dict[str, str]) -> Response:
    if isinstance(answer, StoredRecipe):
        return reply(answer, headers)
    fields = {name: value for name, value in answer if name in NoFeasibleRecipe.model_fields}
    problem = NoFeasibleRecipe(**fields | problems.heading(422, "No feasible recipe"))
    return problems.respond(problem, headers)


@router.post(
    "/formulations/{id}/corrections",
    summary="Correct a batch",
    response_model=StoredRecipe,
    response_description="The further additions, checked and stored",
    responses=_REFUSALS | problems.documented(404),
)
def correct_batch(
    id: str,
    correction: Correction,
    service: TheService,
    caller: Caller,
    metrics: TheMetrics,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """The least further additions that make acceptable what is in the vessel."""
    request = correction_request(service, id, correction)
    return optimize(request, service, caller, metrics, idempotency_key)
