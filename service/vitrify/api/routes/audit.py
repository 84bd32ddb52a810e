"""`/v1/audit`."""

from typing import Annotated

from fastapi import Query, Response

from vitrify.api.context import TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.store.audit import AuditPage, AuditSearch
from vitrify.usecases import audit as usecase

router = guarded_router("access")


@router.get("/audit", response_model=AuditPage, response_description="A page, newest first")
def list_changes(search: Annotated[AuditSearch, Query()], service: TheService) -> Response:
    """Who changed which dataset, model, plant or key, and when."""
    return reply(usecase.list_changes(service, search))
