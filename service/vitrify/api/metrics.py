"""Prometheus metrics, counted in the API process. Every label has a bounded set of values."""

import time
from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vitrify.usecases.service import Service


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "vitrify_http_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        self.duration = Histogram(
            "vitrify_http_request_duration_seconds",
            "Time from a request's headers to the end of its reply.",
            ["route"],
            registry=registry,
        )
        self.outcomes = Counter(
            "vitrify_outcomes",
            "Outcomes stored for live requests.",
            ["status"],
            registry=registry,
        )


class PoolCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        if pool := self._service.pool:
            yield GaugeMetricFamily("vitrify_queue_depth", "Tasks waiting.", pool.queue_depth)
            yield CounterMetricFamily("vitrify_worker_restarts", "Workers replaced.", pool.restarts)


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
