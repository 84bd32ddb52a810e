"""The application, and the OpenAPI document that describes it."""

import importlib
import pkgutil
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import deepcopy
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from vitrify.api import problems, routes
from vitrify.api.dashboard import add_dashboard
from vitrify.api.metrics import Metrics
from vitrify.api.middleware import ObserveRequests
from vitrify.api.openapi import completed
from vitrify.jobs.runner import running_jobs
from vitrify.usecases.readiness import Readiness
from vitrify.usecases.service import Service

# FastAPI silences this about its own fields, but not for models that are built on first use.
warnings.filterwarnings("ignore", "The 'alias' attribute with value")

_FIRST = ("optimize", "verify", "predict", "formulations")
"""Routes are tried in order, and `/docs` lists them in order."""


def create_app(service: Service) -> FastAPI:
    app = _routes_only()
    metrics = Metrics(service)
    app.state.service, app.state.metrics = service, metrics
    app.state.readiness = Readiness(service)
    app.add_middleware(ObserveRequests, metrics=metrics)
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
    found = (module.name for module in pkgutil.iter_modules(routes.__path__))
    for name in dict.fromkeys([*_FIRST, *found]):
        app.include_router(importlib.import_module(f"{routes.__name__}.{name}").router)
    generate = app.openapi
    app.openapi = cache(lambda: completed(deepcopy(generate())))  # type: ignore[method-assign]
    # Ahead of FastAPI's own route, which would build the document while every request waits.
    app.router.routes.insert(0, Route("/openapi.json", lambda _: JSONResponse(app.openapi())))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with running_jobs(app.state.service):
        yield
