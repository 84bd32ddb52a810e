"""`/v1/optimize`, and corrections."""

import time
from typing import Annotated, Any

from fastapi import Body, Response

from vitrify.api import problems
from vitrify.api.context import Caller, IdempotencyKey, TheMetrics, TheService, reply, stored_at
from vitrify.api.guard import guarded_router
from vitrify.api.metrics import Metrics
from vitrify.formulation.recipe import Conflict
from vitrify.formulation.request import OptimizeRequest
from vitrify.formulation.site import Site
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.store.keys import ApiKey
from vitrify.store.outcomes import Heading, StoredOutcome
from vitrify.usecases import optimize as usecase
from vitrify.usecases.answers import StoredRecipe
from vitrify.usecases.corrections import Correction, CorrectionOf
from vitrify.usecases.service import Service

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

    alarms: list[AlarmNotice]
    """The drift alarms that had widened the models' intervals."""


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
    return _formulate(request, service, caller, metrics, idempotency_key)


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
    request = CorrectionOf(formulation_id=id, correction=correction)
    return _formulate(request, service, caller, metrics, idempotency_key)


def _formulate(
    request: OptimizeRequest | CorrectionOf,
    service: Service,
    caller: ApiKey,
    metrics: Metrics,
    idempotency_key: str | None,
) -> Response:
    started = time.perf_counter()

    def count(site: Site, stored: StoredOutcome) -> None:
        if stored.purpose == "live":
            metrics.count_outcome(site, stored, time.perf_counter() - started)

    answer, is_repeat = usecase.optimize(
        service, request, caller.purpose, caller, idempotency_key, on_stored=count
    )
    headers = stored_at("formulations", answer.id, is_repeat)
    if isinstance(answer, StoredRecipe):
        return reply(answer, headers)
    fields = {name: value for name, value in answer if name in NoFeasibleRecipe.model_fields}
    problem = NoFeasibleRecipe(**fields | problems.heading(422, "No feasible recipe"))
    return problems.respond(problem, headers)
