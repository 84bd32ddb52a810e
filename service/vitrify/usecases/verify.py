"""Judging a batch as it was really made, and keeping the judgement."""

from vitrify.analysis.verification import verify
from vitrify.formulation.recipe import describe_adjustments
from vitrify.formulation.request import Conditions, VerifyRequest
from vitrify.store import idempotency, steps
from vitrify.store.keys import ApiKey
from vitrify.usecases.idempotency import Once, once
from vitrify.usecases.service import Service
from vitrify.usecases.steps.preparing import fields_called, prepare
from vitrify.usecases.steps.record import MelterBatch
from vitrify.usecases.steps.verifications import (
    Verification,
    describe_verification,
    get_verification,
)


def verify_batch(
    service: Service,
    asked: VerifyRequest,
    caller: ApiKey | None = None,
    idempotency_key: str | None = None,
) -> Once[Verification]:
    """By the models that serve now. It is committed before it is returned."""

    def make(claim: idempotency.Claim | None) -> Verification:
        batch = None
        if asked.formulation_id:
            batch = MelterBatch.named_in(
                service, asked.formulation_id, "formulation_id", asked.plant
            )
        # The command line has no role, and may record any batch as made.
        purpose = caller.purpose if caller else batch.latest.stored.purpose if batch else "planning"
        with fields_called({"added_kg": "additions_kg"}):
            step = prepare(service, asked.as_step(), batch, purpose, orders_doses=False)
        whole = {name: getattr(step.request, name) for name in ("feed", *Conditions.model_fields)}
        request = asked.model_copy(update=whole)
        verdict = service.run(step.model_set_id, verify, request)
        verdict = verdict.model_copy(update={"adjusted": describe_adjustments(step.adjusted)})
        with service.database.write() as connection:
            row = steps.add_verification(
                connection,
                request.model_dump_json(exclude_defaults=True),
                verdict.model_dump_json(exclude={"rules"}),  # they follow from the glass
                model_set_id=step.model_set_id,
                purpose=step.purpose,
                caller=caller,
            )
            if claim:  # first, so that a racing retry gets the winner's answer
                idempotency.add(connection, claim, row.id)
            if step.place:
                steps.add(connection, row.id, step.place)
        return describe_verification(service, row)

    return once(service, caller, idempotency_key, "verify", asked, make, get_verification)
