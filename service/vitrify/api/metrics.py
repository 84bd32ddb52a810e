"""Prometheus metrics, counted in the API process. Every label has a bounded set of values."""

from http import HTTPMethod
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from vitrify.api.collectors import DatabaseCollector, InstanceCollector
from vitrify.engines.catalogue import choose_engine
from vitrify.engines.solution import AGREEMENT
from vitrify.formulation.request import EngineName
from vitrify.formulation.site import Site
from vitrify.store.outcomes import StoredOutcome
from vitrify.usecases.service import Service

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_LOADINGS = (*(step / 40 for step in range(2, 17)), 0.5, 0.6, 0.8)
_ENGINES = get_args(get_args(EngineName)[0])


class Metrics:
    def __init__(self, service: Service) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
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
            (self._solve_duration, _ENGINES),
        ):
            for value in values:
                family.labels(value)

    def count_request(self, method: str, route: str | None, status: int, took_s: float) -> None:
        method = method if method in HTTPMethod.__members__ else "other"
        self.requests.labels(method, route or "other", status).inc()
        self.duration.labels(route or "other").observe(took_s)

    def count_outcome(self, site: Site, stored: StoredOutcome, took_s: float) -> None:
        outcome, asked = stored.outcome, choose_engine(site, stored.request)
        self._outcomes.labels(outcome.status).inc()
        self._solve_duration.labels(asked).observe(took_s)
        if outcome.batch:
            self._loading.labels(site.plant.name).observe(outcome.batch.waste_loading)
            if outcome.engine != asked:
                self._fallbacks.labels(asked).inc()
        if outcome.engine_gap is not None:
            gap = abs(outcome.engine_gap)
            self._gap.labels(asked).observe(gap)
            self._comparisons.labels("agreed" if gap <= AGREEMENT else "disagreed").inc()
