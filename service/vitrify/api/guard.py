"""What stands before every `/v1` route: key and role, the body's size and pace, strict JSON."""

import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar

import anyio
from fastapi import APIRouter, HTTPException, Request, Response, params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive

from vitrify.api.lanes import Lanes
from vitrify.api.permissions import roles_for
from vitrify.api.problems import documented
from vitrify.errors import ForbiddenError
from vitrify.store.caller import ApiKey, acting_for
from vitrify.usecases.documents import MAX_REQUEST_BYTES, parse_json
from vitrify.usecases.keys import authenticate
from vitrify.usecases.service import Service

_LEAST_BYTES_PER_S = 1000

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])
_bearer = HTTPBearer(auto_error=False)
_body_limits: dict[Callable[..., Any], int] = {}


def guarded_router(tag: str) -> APIRouter:
    """The router for a resource under `/v1`."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_GuardedRoute,
        responses=documented(401, 403, 422, 503),
    )


def body_limit(size_bytes: int) -> Callable[[_Endpoint], _Endpoint]:
    """Lets an endpoint take more than `MAX_REQUEST_BYTES`. It goes below the route's decorator."""

    def register(endpoint: _Endpoint) -> _Endpoint:
        _body_limits[endpoint] = size_bytes
        return endpoint

    return register


class _GuardedRequest(Request):
    """FastAPI's own `max_body_size` would refuse in plain text, and ahead of a 401."""

    limit_bytes: int

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._refuse_past_limit(int(self.headers.get("content-length", 0)))
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            self._refuse_past_limit(received)
            yield chunk

    async def json(self) -> object:
        if not hasattr(self, "_document"):
            self._document = parse_json(await self.body())
        return self._document

    def _refuse_past_limit(self, size_bytes: int) -> None:
        if size_bytes > self.limit_bytes:
            raise HTTPException(413, f"body: over the limit of {self.limit_bytes / 1e6:g} MB")


def _paced(receive: Receive, pause_s: float) -> Receive:
    """Gives up on a body that stalls or trickles, which would hold its place in a lane for ever.

    Waiting uses up the `pause_s`, and bytes earn it back, so a steady upload may take any time.
    """
    left_s = pause_s

    async def paced() -> Message:
        nonlocal left_s
        with anyio.move_on_after(left_s) as wait:
            message = await receive()
            earned_s = len(message.get("body", b"")) / _LEAST_BYTES_PER_S
            left_s = min(wait.deadline - anyio.current_time() + earned_s, pause_s)
            return message
        cause = f"it stalled for {pause_s:g} s, or fell under {_LEAST_BYTES_PER_S} bytes a second"
        raise HTTPException(408, f"body: {cause}; send it again", {"Connection": "close"})

    return paced


class _GuardedRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        (method,) = options["methods"]
        self._roles = roles = roles_for(method, path)
        access = {"security": [{"ApiKey": []}], "x-roles": list(roles)}
        options["openapi_extra"] = (options.get("openapi_extra") or {}) | access
        if method not in ("GET", "DELETE"):
            options["responses"] = documented(408) | (options.get("responses") or {})
        if not options.get("description"):
            named = ", ".join(f"`{role}`" for role in roles)
            options["description"] = f"{inspect.getdoc(endpoint) or ''}\n\nRoles: {named}."
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, roles = super().get_route_handler(), self._roles
        limit_bytes = _body_limits.get(self.endpoint, MAX_REQUEST_BYTES)
        body = self.body_field
        takes_json = body is not None and not isinstance(body.field_info, params.Form)
        needs_body = body is not None and body.field_info.is_required()

        async def guard(request: Request) -> Response:
            service: Service = request.app.state.service
            lanes = Lanes.of_this_loop(service.settings)
            request.state.caller = key = await _caller(request, service, lanes)
            if key.role not in roles:
                cause = f"the key {key.name} has the role {key.role}"
                raise ForbiddenError(f"{cause}, and this takes one of: {', '.join(roles)}")
            if takes_json:  # whatever it is labelled: `curl -d` calls every body a form
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            receive = _paced(request.receive, service.settings.upload_pause_s)
            guarded = _GuardedRequest(request.scope, receive)
            guarded.limit_bytes = limit_bytes
            async with lanes.place_for(key):
                if takes_json and ((content := await guarded.body()) or needs_body):
                    await lanes.turn_to_parse(key, len(content))
                    await guarded.json()  # here, since FastAPI would hide the cause of a failure
                with acting_for(key):
                    return await handle(guarded)

        async def guard_ahead_of_batches(request: Request) -> Response:
            with request.app.state.service.right_of_way.held():
                return await guard(request)

        return guard_ahead_of_batches if takes_json else guard


async def _caller(request: Request, service: Service, lanes: Lanes) -> ApiKey:
    detail = "send the header `Authorization: Bearer KEY`"
    if bearer := await _bearer(request):
        if key := await lanes.look_up(authenticate, service, bearer.credentials):
            return key
        detail = "this key is not valid"
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
