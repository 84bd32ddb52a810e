"""`/v1/models` and `/v1/trainings`."""

from typing import Annotated

from fastapi import Form, Response, UploadFile

from vitrify.api import problems
from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted, reply
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.problems import documented
from vitrify.api.registry import A_FILE, VersionInPath, attachment, created
from vitrify.jobs.queue import Order, submit
from vitrify.learning.objection import Objection
from vitrify.spec import Name, Spec
from vitrify.store.aliases import Move
from vitrify.store.jobs import Job
from vitrify.store.models import ModelSummary
from vitrify.usecases import models as usecase
from vitrify.usecases import promotion, training
from vitrify.usecases.models import ModelVersion

router = guarded_router("models")


class ModelUpload(Spec):
    """A model to import."""

    file: UploadFile
    """As another installation exported it."""


class PromotionProblem(problems.Problem):
    """A promotion that did not happen."""

    objections: list[Objection] | None = None
    """Present if the gate refused."""
    can_override: bool | None = None
    """Whether `override` would pass them."""


@router.post(
    "/trainings",
    status_code=202,
    response_model=Job,
    response_description="The job; its result will name the new version",
    responses=documented(400, 404, 409, 413),
)
def train_model(
    request: training.Training, service: TheService, caller: Caller, key: IdempotencyKey = None
) -> Response:
    """Train a new version in the background. It serves only once it is promoted."""
    order = Order("training", training.checked(service, request))
    return accepted(submit(service, order, caller, key))


@router.post(
    "/published-models",
    status_code=201,
    response_model=ModelVersion,
    response_description="The new version",
    responses=documented(400, 413),
)
def add_published_model(
    request: training.PublishedModel, service: TheService, caller: Caller
) -> Response:
    """A mixture model from its coefficients alone. Promoting it takes an override."""
    model = training.add_published(service, request, caller.name)
    return created(model, "models", model.name, model.version)


@router.get("/models", response_description="Every version, by name")
def list_models(service: TheService) -> list[ModelSummary]:
    """Each with its held-out error, and whether it is champion."""
    return usecase.list_models(service)


@router.get("/models/{name}", response_description="Oldest first", responses=documented(404))
def list_model_versions(name: Name, service: TheService) -> list[ModelSummary]:
    """The versions of one model."""
    return usecase.list_models(service, name)


@router.post(
    "/models/{name}/versions",
    status_code=201,
    response_model=ModelVersion,
    response_description="The new version",
    responses=documented(400, 409, 413),
)
@body_limit(usecase.MOST_MODEL_BYTES + 100_000)
def import_model(
    name: Name,
    upload: Annotated[ModelUpload, Form(media_type="multipart/form-data")],
    service: TheService,
    caller: Caller,
) -> Response:
    """Check an exported file, and keep it as the next version. No code in it is ever run."""
    model = usecase.import_model(service, name, upload.file.file.read(), caller.name)
    return created(model, "models", name, model.version)


@router.get(
    "/models/{name}/versions/{version}",
    response_description="The version",
    responses=documented(404),
)
def get_model(name: Name, version: VersionInPath, service: TheService) -> ModelVersion:
    """With its data, settings, valid range, held-out error and calibration."""
    return usecase.get_model(service, name, version)


@router.get(
    "/models/{name}/versions/{version}/file",
    response_class=Response,
    response_description="The file",
    responses=A_FILE | documented(404),
)
def export_model(name: Name, version: VersionInPath, service: TheService) -> Response:
    """The version as one file, for another installation."""
    return attachment(usecase.export_model(service, name, version), f"{name}-{version}.vitrify")


@router.get(
    "/models/{name}/versions/{version}/objections",
    response_description="Empty if the gate would pass it",
    responses=documented(404),
)
def review_model(name: Name, version: VersionInPath, service: TheService) -> list[Objection]:
    """Ask the gate, and change nothing."""
    return promotion.review(service, name, version).objections


@router.post(
    "/models/{name}/promote",
    response_model=Move,
    response_description="The entry in the history",
    responses=documented(400, 404, 413)
    | {409: {"model": PromotionProblem, "description": "Not promoted"}},
)
def promote_model(
    name: Name, request: promotion.Promotion, service: TheService, caller: Caller
) -> Response:
    """Make a version champion, in every plant that uses the model at once, if the gate agrees."""
    try:
        return reply(promotion.promote(service, name, request, caller.name))
    except promotion.RefusedError as refusal:
        problem = PromotionProblem(
            **problems.heading(409, "Promotion refused"),
            detail=str(refusal),
            objections=refusal.objections,
            can_override=refusal.can_override,
        )
        return problems.respond(problem)


@router.post(
    "/models/{name}/rollback",
    response_description="The entry in the history",
    responses=documented(400, 404, 409, 413),
)
def roll_back_model(
    name: Name, request: promotion.Rollback, service: TheService, caller: Caller
) -> Move:
    """Undo the last promotion. Doing so again undoes the one before."""
    return promotion.roll_back(service, name, request, caller.name)


@router.get(
    "/models/{name}/history", response_description="Oldest first", responses=documented(404)
)
def get_model_history(name: Name, service: TheService) -> list[Move]:
    """Who changed the champion, when and why, and over what objections."""
    return promotion.history(service, name)
