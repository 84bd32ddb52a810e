"""The application, and the OpenAPI document that describes it."""

import importlib
import pkgutil
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from vitrify.api import problems, routes
from vitrify.api.dashboard import add_dashboard
from vitrify.api.logs import LogRequests
from vitrify.api.metrics import CountRequests, Metrics
from vitrify.jobs.runner import running_jobs
from vitrify.usecases.readiness import Readiness
from vitrify.usecases.service import Service

# FastAPI silences this about its own fields, but not for models that are built on first use.
warnings.filterwarnings("ignore", "The 'alias' attribute with value")


def create_app(service: Service) -> FastAPI:
    app = _routes_only()
    metrics = Metrics(service)
    app.state.service, app.state.metrics = service, metrics
    app.state.readiness = Readiness(service)
    app.add_middleware(CountRequests, metrics=metrics)
    app.add_middleware(LogRequests)
    problems.handle_errors(app)
    add_dashboard(app)
    return app


def openapi_document() -> dict[str, Any]:
    return _routes_only().openapi()


def _routes_only() -> FastAPI:
    app = FastAPIOffline(
        title="Vitrify",
        summary="Glass formulation for waste vitrification: a feed in, a checked recipe out.",
        version=version("vitrify"),
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},  # it would call swagger.io
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        lifespan=_lifespan,
    )
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        app.include_router(importlib.import_module(module.name).router)
    generate = app.openapi
    app.openapi = lambda: _with_problem_media_type(generate())  # type: ignore[method-assign]
    # Ahead of FastAPI's own route, which would build the document while every request waits.
    app.router.routes.insert(0, Route("/openapi.json", lambda _: JSONResponse(app.openapi())))
    return app


def _with_problem_media_type(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI gives a route's errors the media type of its success."""
    for path in document["paths"].values():
        for operation in path.values():
            for status, response in operation["responses"].items():
                if status.startswith(("4", "5")) and "content" in response:
                    (content,) = response["content"].values()
                    response["content"] = {problems.MEDIA_TYPE: content}
    return document


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with running_jobs(app.state.service):
        yield
