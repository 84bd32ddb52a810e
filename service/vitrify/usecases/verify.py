"""Judging a batch as it was really made, and keeping the judgement."""

from datetime import datetime
from typing import Any

import orjson

from vitrify.analysis.verification import Verdict, verify
from vitrify.formulation.request import VerifyRequest
from vitrify.store import idempotency, steps
from vitrify.store.keys import ApiKey
from vitrify.usecases.idempotency import Once, once
from vitrify.usecases.links import plant_of_step
from vitrify.usecases.service import Service


class Verification(Verdict):
    """A batch as it was really made."""

    id: str
    """Its id under `/v1/verifications`."""
    created_at: datetime
    plant: str
    plant_version: int
    request: dict[str, Any]
    """What was asked, without the fields that were left at their defaults."""


def verify_batch(
    service: Service,
    request: VerifyRequest,
    caller: ApiKey | None = None,
    idempotency_key: str | None = None,
) -> Once[Verification]:
    """By the models that serve now. It is committed before it is returned."""

    def make(claim: idempotency.Claim | None) -> Verification:
        plant = plant_of_step(service, request.formulation_id, "formulation_id", request.plant)
        model_set_id = service.serving_set_id(plant)
        verdict = service.run(model_set_id, verify, request)
        with service.database.write() as connection:
            row = steps.add_verification(
                connection,
                request.model_dump_json(exclude_defaults=True),
                verdict.model_dump_json(),
                formulation_id=request.formulation_id,
                model_set_id=model_set_id,
                api_key_id=caller.id if caller else None,
            )
            if claim:
                idempotency.add(connection, claim, row.id)
        return describe_verification(service, row)

    return once(service, caller, idempotency_key, "verify", request, make, get_verification)


def get_verification(service: Service, verification_id: str) -> Verification:
    with service.database.read() as connection:
        row = steps.get_verification(connection, verification_id)
    return describe_verification(service, row)


def describe_verification(service: Service, row: steps.VerificationRow) -> Verification:
    source = service.source(row.model_set_id)
    return Verification(
        id=row.id,
        created_at=row.created_at,
        plant=source.plant_name,
        plant_version=source.plant_version,
        request=orjson.loads(row.request),
        **orjson.loads(row.verdict),
    )
