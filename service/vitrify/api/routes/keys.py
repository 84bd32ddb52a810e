"""`/v1/keys` and `/v1/audit`."""

from typing import Annotated

from fastapi import Query, Response

from vitrify.api.context import Caller, TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.spec import Name
from vitrify.store.audit import AuditPage, AuditSearch
from vitrify.store.keys import KeySummary
from vitrify.usecases import keys as usecase

router = guarded_router("access")


@router.post(
    "/keys",
    status_code=201,
    response_model=usecase.CreatedKey,
    response_description="The key, with its secret",
    responses=documented(400, 409, 413),
)
def create_key(request: usecase.NewKey, service: TheService, caller: Caller) -> Response:
    """The secret is shown this once: only its hash is kept."""
    key = usecase.create_key(service, request, caller.name)
    return reply(key, {"Cache-Control": "no-store"}, 201)


@router.get("/keys", response_description="Oldest first")
def list_keys(service: TheService) -> list[KeySummary]:
    """Revoked ones too."""
    return usecase.list_keys(service)


@router.get("/keys/me", response_description="The key")
def get_own_key(service: TheService, caller: Caller) -> KeySummary:
    """The name and role of the key that asks."""
    return usecase.get_key(service, caller.name)


@router.patch("/keys/{name}", response_description="The key", responses=documented(400, 404, 413))
def change_key(
    name: Name, request: usecase.KeyChange, service: TheService, caller: Caller
) -> KeySummary:
    """Allow a control system's key to use simulated plants, or forbid it again."""
    return usecase.change_key(service, name, request, caller.name)


@router.post("/keys/{name}/revoke", response_description="The key", responses=documented(404, 409))
def revoke_key(name: Name, service: TheService, caller: Caller) -> KeySummary:
    """Every instance refuses it from the next request on. The last admin key cannot be revoked."""
    return usecase.revoke_key(service, name, caller.name)


@router.get("/audit", response_model=AuditPage, response_description="A page, newest first")
def list_changes(search: Annotated[AuditSearch, Query()], service: TheService) -> Response:
    """Who changed which dataset, model, plant or key, and when."""
    return reply(usecase.list_changes(service, search))
