"""What stands before every `/v1` route: first the key, then the body's size, then strict JSON."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response, Security, params
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders

from vitrify.api.problems import documented
from vitrify.store.keys import ApiKey
from vitrify.usecases.documents import MAX_REQUEST_BYTES, parse_json
from vitrify.usecases.keys import authenticate

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])
_bearer = HTTPBearer(scheme_name="ApiKey", auto_error=False)
_body_limits: dict[Callable[..., Any], int] = {}


def guarded_router(tag: str) -> APIRouter:
    """The router for a resource under `/v1`."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_GuardedRoute,
        dependencies=[Security(_bearer)],  # only documents the key: dependencies run too late
        responses=documented(401, 422, 503),
    )


def body_limit(size_bytes: int) -> Callable[[_Endpoint], _Endpoint]:
    """Lets an endpoint take more than `MAX_REQUEST_BYTES`. It goes below the route's decorator."""

    def register(endpoint: _Endpoint) -> _Endpoint:
        _body_limits[endpoint] = size_bytes
        return endpoint

    return register


class _GuardedRequest(Request):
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


class _GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        limit_bytes = _body_limits.get(self.endpoint, MAX_REQUEST_BYTES)
        body = self.body_field
        takes_json = body is not None and not isinstance(body.field_info, params.Form)

        async def guard(request: Request) -> Response:
            request.state.caller = await _caller(request)
            if takes_json:  # whatever it is labelled: `curl -d` calls every body a form
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            guarded = _GuardedRequest(request.scope, request.receive)
            guarded.limit_bytes = limit_bytes
            if takes_json:
                await guarded.json()  # here, since FastAPI would hide the cause of a failure
            return await handle(guarded)

        async def guard_ahead_of_batches(request: Request) -> Response:
            with request.app.state.service.right_of_way.held():
                return await guard(request)

        return guard_ahead_of_batches if takes_json else guard


async def _caller(request: Request) -> ApiKey:
    detail = "send the header `Authorization: Bearer KEY`"
    if bearer := await _bearer(request):
        service = request.app.state.service
        if key := await run_in_threadpool(authenticate, service, bearer.credentials):
            return key
        detail = "this key is not valid"
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
