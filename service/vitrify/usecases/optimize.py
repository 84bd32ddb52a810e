"""One feed in, one stored answer out."""

import time
from collections.abc import Callable

from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import OptimizeRequest
from vitrify.formulation.site import Site
from vitrify.store import idempotency, outcomes, steps
from vitrify.store.keys import ApiKey
from vitrify.store.outcomes import Purpose, StoredOutcome
from vitrify.usecases import tasks
from vitrify.usecases.answers import Formulation, describe
from vitrify.usecases.formulations import get_formulation
from vitrify.usecases.idempotency import Once, once
from vitrify.usecases.links import plant_of_step
from vitrify.usecases.service import Service


def optimize(
    service: Service,
    request: OptimizeRequest,
    purpose: Purpose,
    caller: ApiKey | None = None,
    idempotency_key: str | None = None,
    *,
    check: Callable[[Site, Outcome], None] | None = None,
    on_stored: Callable[[Site, StoredOutcome], None] | None = None,
) -> Once[Formulation]:
    """Solve, commit, and only then answer. A failure stores nothing, and leaves the key free.

    `check` may refuse the outcome before it is stored. Neither callback is called for a repeat.
    """

    def make(claim: idempotency.Claim | None) -> Formulation:
        plant = plant_of_step(service, request.corrects, "corrects", request.plant)
        model_set_id = service.serving_set_id(plant)
        deadline = time.monotonic() + service.settings.time_limit_s
        outcome = service.run(model_set_id, tasks.until, deadline, tasks.solve_one, request)
        site = service.site(model_set_id)
        if check:
            check(site, outcome)
        with service.database.write() as connection:
            stored = outcomes.add(
                connection,
                request,
                outcome,
                model_set_id=model_set_id,
                purpose=purpose,
                api_key_id=caller.id if caller else None,
            )
            if request.corrects:
                steps.add_correction(connection, stored.id, request.corrects)
            if claim:
                idempotency.add(connection, claim, stored.id)
        if on_stored:
            on_stored(site, stored)
        return describe(service, stored)

    return once(service, caller, idempotency_key, "optimize", request, make, get_formulation)
