"""`/v1/formulations`."""

from typing import Annotated

from fastapi import Query, Response

from vitrify.api.context import TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.store.outcomes import Page, Search
from vitrify.usecases import formulations as usecase
from vitrify.usecases.answers import Formulation

router = guarded_router("formulations")


@router.get("/formulations", response_model=Page, response_description="A page, newest first")
def list_formulations(search: Annotated[Search, Query()], service: TheService) -> Response:
    """Stored outcomes, infeasible ones too. New ones never shift the pages behind a cursor."""
    return reply(usecase.list_formulations(service, search))


@router.get(
    "/formulations/{id}",
    response_model=Formulation,
    response_description="The recipe, or the conflict",
    responses=documented(404),
)
def get_formulation(id: str, service: TheService) -> Response:
    """The answer as it was given."""
    return reply(usecase.get_formulation(service, id))


@router.post(
    "/formulations/{id}/replay",
    response_model=usecase.Replay,
    response_description="Both answers, and whether they match",
    responses=documented(404),
)
def replay_formulation(id: str, service: TheService) -> Response:
    """Solve the stored request again, with its original plant and model versions."""
    return reply(usecase.replay_formulation(service, id))
