"""`/v1/verify`, and what it has stored."""

from fastapi import Response

from vitrify.api.context import Caller, IdempotencyKey, TheService, reply, stored_at
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.formulation.request import VerifyRequest
from vitrify.usecases import verify as usecase
from vitrify.usecases.steps import verifications
from vitrify.usecases.steps.verifications import Verification

router = guarded_router("formulations")


@router.post(
    "/verify",
    summary="Judge a batch as it was made",
    response_model=Verification,
    response_description="The glass, and whether it is acceptable",
    responses=documented(400, 409, 413),
)
def verify(
    request: VerifyRequest,
    service: TheService,
    caller: Caller,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """An unacceptable batch is an answer too: the status is 200, and `acceptable` is false."""
    verification, is_repeat = usecase.verify_batch(service, request, caller, idempotency_key)
    return reply(verification, stored_at("verifications", verification.id, is_repeat))


@router.get(
    "/verifications/{id}",
    response_model=Verification,
    response_description="The judgement as it was given",
    responses=documented(404),
)
def get_verification(id: str, service: TheService) -> Response:
    """A batch that was judged before."""
    return reply(verifications.get_verification(service, id))
