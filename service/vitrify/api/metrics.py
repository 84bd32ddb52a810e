"""Prometheus metrics, counted in the API process. Every label has a bounded set of values."""

import time
from contextlib import suppress
from http import HTTPMethod
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vitrify.api.collectors import DatabaseCollector, InstanceCollector
from vitrify.engines.solution import AGREEMENT
from vitrify.errors import UnavailableError
from vitrify.formulation.request import EngineName
from vitrify.usecases.answers import Formulation, StoredRecipe
from vitrify.usecases.monitoring import engine_report
from vitrify.usecases.service import Service

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_LOADINGS = (*(step / 40 for step in range(2, 17)), 0.5, 0.6, 0.8)
_ENGINES = get_args(get_args(EngineName)[0])


class Metrics:
    def __init__(self, service: Service) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service = service
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(InstanceCollector(service))
        registry.register(DatabaseCollector(service))

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "vitrify", registry=registry)

        def histogram(name: str, meaning: str, label: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(name, meaning, [label], "vitrify", registry=registry, buckets=buckets)

        self.requests = counter("http_requests", "Requests answered.", "method", "route", "status")
        self.duration = histogram(
            "http_request_duration_seconds",
            "Time from a request's headers to the end of its reply.",
            "route",
            _SECONDS,
        )
        self._outcomes = counter("outcomes", "Outcomes stored for live requests.", "status")
        self._solve_duration = histogram(
            "solve_duration_seconds",
            "Time to wait for a worker, solve and store, by the engine asked for.",
            "engine",
            _SECONDS,
        )
        self._loading = histogram(
            "waste_loading_ratio", "Waste loading of live recipes.", "plant", _LOADINGS
        )
        self._comparisons = counter(
            "engine_comparisons", "Live requests that two engines solved.", "verdict"
        )
        self._gap = histogram(
            "engine_gap_ratio",
            "Distance between the loadings found by an engine and by sqp.",
            "engine",
            (1e-6, 1e-5, 1e-4, 1e-3, 1e-2),
        )
        self._fallbacks = counter(
            "engine_fallbacks", "Recipes that came from another engine than this one.", "engine"
        )
        # Prometheus sees no increase in a series that begins at 1.
        for family, values in (
            (self._outcomes, ("optimal", "infeasible")),
            (self._comparisons, ("agreed", "disagreed")),
            (self._fallbacks, _ENGINES),
        ):
            for value in values:
                family.labels(value)

    def count_outcome(self, answer: Formulation, took_s: float) -> None:
        """It may read the database, so call it once the reply has gone."""
        self._outcomes.labels(answer.status).inc()
        if isinstance(answer, StoredRecipe):
            self._loading.labels(answer.plant).observe(answer.waste_loading)
        with suppress(UnavailableError):
            asked, answered, gap = engine_report(self._service, answer)
            self._solve_duration.labels(asked).observe(took_s)
            if isinstance(answer, StoredRecipe) and answered != asked:
                self._fallbacks.labels(asked).inc()
            if gap is not None:
                self._gap.labels(asked).observe(abs(gap))
                self._comparisons.labels("agreed" if abs(gap) <= AGREEMENT else "disagreed").inc()


class CountRequests:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self._metrics.requests.labels(method, route, status).inc()
            self._metrics.duration.labels(route).observe(time.perf_counter() - started)
