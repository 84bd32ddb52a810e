"""One feed in, one stored answer out."""

import time
from collections.abc import Callable
from dataclasses import replace

from vitrify.errors import ConflictError
from vitrify.formulation.request import OptimizeRequest
from vitrify.formulation.site import Site
from vitrify.store import idempotency, outcomes, steps
from vitrify.store.keys import ApiKey
from vitrify.store.outcomes import Purpose, StoredOutcome
from vitrify.usecases import tasks
from vitrify.usecases.answers import Formulation, StoredFault, describe
from vitrify.usecases.corrections import FIELDS_OF_CORRECTION, CorrectionOf
from vitrify.usecases.formulations import get_formulation
from vitrify.usecases.idempotency import Once, once
from vitrify.usecases.service import Service
from vitrify.usecases.steps.preparing import NextStep, fields_called, prepare
from vitrify.usecases.steps.record import MelterBatch


def optimize(
    service: Service,
    asked: OptimizeRequest | CorrectionOf,
    purpose: Purpose,
    caller: ApiKey | None = None,
    idempotency_key: str | None = None,
    *,
    notes: tuple[str, ...] = (),
    on_stored: Callable[[Site, StoredOutcome], None] | None = None,
) -> Once[Formulation]:
    """Solve, commit, and only then answer. A failure stores nothing, and leaves the key free.

    `on_stored` is not called for a repeat.
    """

    def make(claim: idempotency.Claim | None) -> Formulation:
        step = _next_step(service, asked, purpose)
        deadline = time.monotonic() + service.settings.time_limit_s
        outcome = service.run(
            step.model_set_id, tasks.until, deadline, tasks.solve_one, step.request
        )
        outcome.adjusted, outcome.notes = step.adjusted, notes
        with service.database.write() as connection:
            stored = outcomes.add(
                connection,
                step.request,
                outcome,
                model_set_id=step.model_set_id,
                purpose=step.purpose,
                api_key_id=caller.id if caller else None,
            )
            if claim:  # first, so that a racing retry gets the winner's answer
                idempotency.add(connection, claim, stored.id)
            if step.place:
                steps.add(connection, stored.id, step.place)
        if on_stored:
            on_stored(service.site(step.model_set_id), stored)
        return describe(service, replace(stored, created_by=caller.name if caller else None))

    return once(service, caller, idempotency_key, "optimize", asked, make, get_formulation)


def _next_step(
    service: Service, asked: OptimizeRequest | CorrectionOf, purpose: Purpose
) -> NextStep:
    if isinstance(asked, CorrectionOf):
        batch = _solved(MelterBatch.read(service, asked.formulation_id))
        with fields_called(FIELDS_OF_CORRECTION):
            return prepare(service, asked.as_step(batch.feed), batch, purpose, orders_doses=True)
    if asked.corrects is None:
        return prepare(service, asked, None, purpose, orders_doses=True)
    batch = _solved(MelterBatch.named_in(service, asked.corrects, "corrects", asked.plant))
    return prepare(service, asked, batch, purpose, orders_doses=True)


def _solved(batch: MelterBatch) -> MelterBatch:
    if isinstance(answer := batch.latest.answer, StoredFault):
        raise ConflictError(f"this row of a batch was not solved: {answer.detail}")
    return batch
