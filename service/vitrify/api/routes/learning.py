"""`/v1/drift` and `/v1/retrainings`."""

from fastapi import Response

from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.errors import NotFoundError
from vitrify.jobs.queue import get_job, submit
from vitrify.jobs.retrainings import retraining_order
from vitrify.spec import Name
from vitrify.store.jobs import JobHeading
from vitrify.usecases import drift
from vitrify.usecases.retraining import RETRAINING, Retraining, RetrainingResult

router = guarded_router("learning")


class RetrainingJob(JobHeading):
    """A retraining. It can be listed and cancelled as any job."""

    request: Retraining
    result: RetrainingResult | None
    """Present once it has succeeded."""


@router.get("/drift", response_description="Each served property, and the latest alarms")
def get_drift(service: TheService, plant: Name | None = None) -> drift.Drift:
    """How the intervals are holding against measurements."""
    return drift.report(service, plant)


@router.post(
    "/retrainings",
    status_code=202,
    response_model=RetrainingJob,
    response_description="The job; its result will hold the comparison",
    responses=documented(400, 409, 413),
)
def retrain(
    request: Retraining, service: TheService, caller: Caller, key: IdempotencyKey = None
) -> Response:
    """Train a challenger on the measurements, and compare it with the champion."""
    submitted = submit(service, retraining_order(service, request), caller, key)
    return accepted(submitted, RetrainingJob(**dict(submitted.answer)), "retrainings")


@router.get("/retrainings/{id}", response_description="The job", responses=documented(404))
def get_retraining(id: str, service: TheService) -> RetrainingJob:
    """Its state and, once it has succeeded, the challenger, the comparison and the replay."""
    job = get_job(service, id)
    if job.kind != RETRAINING:
        raise NotFoundError("no retraining has this id")
    return RetrainingJob(**dict(job))
