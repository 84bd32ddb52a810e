"""What routes ask for by annotation, and how they reply. Coroutines, to save a hop to a thread."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from pydantic import BaseModel, BeforeValidator

from vitrify.api.metrics import Metrics
from vitrify.store.idempotency import unquoted
from vitrify.store.jobs import Job
from vitrify.store.keys import ApiKey
from vitrify.usecases.idempotency import Once
from vitrify.usecases.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _metrics(request: Request) -> Metrics:
    metrics: Metrics = request.app.state.metrics
    return metrics


async def _caller(request: Request) -> ApiKey:
    caller: ApiKey = request.state.caller
    return caller


TheService = Annotated[Service, Depends(_service)]
TheMetrics = Annotated[Metrics, Depends(_metrics)]
Caller = Annotated[ApiKey, Depends(_caller)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="Your own unique text, bare or quoted. A retry with it gets the first answer.",
        max_length=255,
        pattern=r"^[ -~]+$",
    ),
    BeforeValidator(unquoted),
]


def reply(
    body: BaseModel | str, headers: Mapping[str, str] | None = None, status: int = 200
) -> Response:
    """JSON from a value that is already checked, which FastAPI would otherwise check again."""
    text = body if isinstance(body, str) else body.model_dump_json()
    return Response(text, status, headers, "application/json")


def stored_at(resource: str, id: str, is_repeat: bool) -> dict[str, str]:
    """The headers of a reply to a request that takes an `Idempotency-Key`."""
    headers = {"Location": f"/v1/{resource}/{id}"}
    return headers | {"Idempotent-Replayed": "true"} if is_repeat else headers


def accepted(submitted: Once[Job], body: BaseModel | None = None, under: str = "jobs") -> Response:
    """The 202 for a new job. Declare the route with `status_code=202, response_model=Job`."""
    job, is_repeat = submitted
    return reply(body or job, stored_at(under, job.id, is_repeat), 202)
