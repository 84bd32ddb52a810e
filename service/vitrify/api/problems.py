"""Every error as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from vitrify import errors
from vitrify.pool.background import TimeLimitError
from vitrify.spec import Spec
from vitrify.store.caller import current_request_id
from vitrify.usecases.documents import MalformedError, explain

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_S = 1

_STATUS_OF: dict[type, int] = {
    MalformedError: 400,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.UnavailableError: 503,
    TimeLimitError: 503,
    errors.VitrifyError: 400,
}
# Named here, because the standard phrases change between Python releases.
_TITLES = {
    400: "Malformed request",
    401: "Unauthorized",
    403: "Forbidden",
    404: "Not found",
    405: "Method not allowed",
    408: "Request timeout",
    409: "Conflict",
    413: "Too large",
    422: "Invalid input",
    500: "Internal error",
    503: "Unavailable",
}


class Cause(Spec):
    """One fault in the input."""

    field: str | None
    """A dotted path to it, such as `feed.composition.Na20`."""
    cause: str
    """What is wrong."""


class Problem(Spec):
    """An error, in the form of RFC 9457."""

    type: str
    """Names the kind of problem, such as `urn:vitrify:problem:invalid-input`."""
    title: str
    """The kind, in words."""
    status: int
    """The HTTP status."""
    detail: str
    """What went wrong this time."""
    request_id: str | None = Field(default_factory=lambda: current_request_id.get())
    """As in the header `X-Request-ID`, and in the service's log."""


class InputProblem(Problem):
    """An error that lies in the input."""

    field: str | None
    """The first field at fault."""
    errors: list[Cause] = Field(min_length=1)
    """Up to 20 faults."""


def heading(status: int, title: str | None = None) -> dict[str, Any]:
    title = title or _TITLES.get(status) or HTTPStatus(status).phrase
    kind = title.lower().replace(" ", "-")
    return {"type": f"urn:vitrify:problem:{kind}", "title": title, "status": status}


def respond(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    if problem.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers = {"Retry-After": str(RETRY_AFTER_S), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that can end with these statuses."""
    return {
        status: {
            "model": InputProblem if status == HTTPStatus.UNPROCESSABLE_ENTITY else Problem,
            "description": _TITLES.get(status) or HTTPStatus(status).phrase,
        }
        for status in statuses
    }


def handle_errors(app: FastAPI) -> None:
    kinds = (errors.VitrifyError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*kinds, Exception):
        app.add_exception_handler(kind, _handle)


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return _refuse(explain(error.errors(), skip=1))  # paths start with `body` or `query`
    headers = None
    if isinstance(error, errors.VitrifyError):
        status = next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF)
        if isinstance(error, errors.InvalidInputError) and status == 422:
            return _refuse([error])
        detail = str(error)
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "the connection closed before the body was complete"
    else:
        status, detail = 500, "a fault in the service; its log has the details"
        if request_id := current_request_id.get():  # this reply passes no middleware
            headers = {"X-Request-ID": request_id}
    return respond(Problem(**heading(status), detail=detail), headers)


def _refuse(faults: list[errors.InvalidInputError]) -> Response:
    causes = [Cause(field=fault.field or "body", cause=fault.cause) for fault in faults]
    detail = "; ".join(f"{cause.field}: {cause.cause}" for cause in causes)
    return respond(
        InputProblem(**heading(422), detail=detail, field=causes[0].field, errors=causes)
    )
