"""One feed in, one stored answer out."""

from typing import NamedTuple

from vitrify.formulation.request import OptimizeRequest
from vitrify.store import idempotency, outcomes
from vitrify.store.keys import ApiKey
from vitrify.store.outcomes import Purpose
from vitrify.usecases import tasks
from vitrify.usecases.answers import Formulation, describe
from vitrify.usecases.formulations import get_formulation
from vitrify.usecases.idempotency import claim_for
from vitrify.usecases.service import Service


class Optimized(NamedTuple):
    formulation: Formulation
    is_repeat: bool
    """An earlier request with the same idempotency key made it."""


def optimize(
    service: Service,
    request: OptimizeRequest,
    purpose: Purpose,
    caller: ApiKey | None = None,
    idempotency_key: str | None = None,
) -> Optimized:
    """Solve, commit, and only then answer. A failure stores nothing, and leaves the key free."""
    claim = None
    if caller and idempotency_key:
        claim = claim_for(caller, idempotency_key, "optimize", request)
        with service.database.read() as connection:
            earlier_id = idempotency.find(connection, claim)
        if earlier_id:
            return Optimized(get_formulation(service, earlier_id), is_repeat=True)

    model_set_id = service.serving_set_id(request.plant)
    outcome = service.run(model_set_id, tasks.solve_one, request, service.settings.time_limit_s)
    try:
        with service.database.write() as connection:
            stored = outcomes.add(
                connection,
                request,
                outcome,
                model_set_id=model_set_id,
                purpose=purpose,
                api_key_id=caller.id if caller else None,
            )
            if claim:
                idempotency.add(connection, claim, stored.id)
    except idempotency.AlreadyClaimedError:
        return optimize(service, request, purpose, caller, idempotency_key)  # finds the winner's
    return Optimized(describe(service, stored), is_repeat=False)
