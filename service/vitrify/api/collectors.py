"""The metrics that are read when Prometheus asks, not counted as things happen."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from vitrify.formulation.outcome import Status
from vitrify.jobs import kinds
from vitrify.store.jobs import State
from vitrify.usecases.monitoring import Lookout, Standing
from vitrify.usecases.service import Service

_Samples = Mapping[tuple[str, ...], float]
_JOB_KINDS = [module.name for module in pkgutil.iter_modules(kinds.__path__)]
_OF_DRIFT = {
    "measurements": ("measurements", "Measurements set against the version that serves."),
    "held": ("measurements_held", "Measurements that wait for a review."),
    "coverage": ("coverage_ratio", "The share of them inside the interval given."),
    "promised_coverage": ("promised_coverage_ratio", "The mean level of those intervals."),
    "bias_sd": ("drift_bias_deviations", "Measured less predicted, in standard deviations."),
    "evidence": ("drift_evidence_ratio", "From 0 to 1, at which the alarm is raised."),
    "in_alarm": ("drift_alarm", "1 while an alarm stands."),
    "widening": ("interval_widening_ratio", "How many times wider alarms have made the intervals."),
}


class InstanceCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._release = version("vitrify")

    def collect(self) -> Iterator[Metric]:
        yield _gauge("build_info", "The release.", ["version"], {(self._release,): 1})
        if pool := self._service.pool:
            for name, meaning, value in (
                ("queue_depth", "Requests waiting for a worker.", pool.queue_depth),
                ("queue_limit", "Requests that may wait.", self._service.settings.queue_limit),
                ("workers_ready", "1 if a worker can take work.", pool.ready),
            ):
                yield _gauge(name, meaning, [], {(): value})
            yield _counter("worker_restarts", "Workers replaced.", [], {(): pool.restarts})


class DatabaseCollector(Collector):
    """Every instance on one database reports the same. With no database, they are left out."""

    def __init__(self, service: Service) -> None:
        self._lookout = Lookout(service)

    def collect(self) -> Iterator[Metric]:
        standing = self._lookout.standing()
        yield _gauge("database_up", "1 if the database answers.", [], {(): standing is not None})
        if standing:
            yield from _work(standing)
            yield from _versions(standing)
            yield from _drift(standing)


def _work(standing: Standing) -> Iterator[Metric]:
    # Zeros too, since Prometheus sees no increase in a series that begins at 1.
    jobs: _Samples = {
        (kind, state): standing.jobs.get((kind, state), 0)
        for kind in _JOB_KINDS
        for state in get_args(State)
    }
    yield _gauge("jobs", "Jobs in the database.", ["kind", "state"], jobs)
    tally = standing.batches
    rows: _Samples = {(status,): tally.statuses.get(status, 0) for status in get_args(Status)}
    yield _counter("batch_outcomes", "Rows stored by batches.", ["status"], rows)
    yield _counter(
        "batch_engine_comparisons",
        "Rows of batches that two engines solved.",
        ["verdict"],
        {("agreed",): tally.agreeing, ("disagreed",): tally.compared - tally.agreeing},
    )


def _versions(standing: Standing) -> Iterator[Metric]:
    plants = standing.plants
    yield _gauge(
        "plant_version",
        "The version of each plant in service.",
        ["plant"],
        {(plant.name,): plant.version for plant in plants},
    )
    yield _gauge(
        "plant_simulated",
        "1 if a model of the plant rests on simulated data.",
        ["plant"],
        {(plant.name,): plant.simulated for plant in plants},
    )
    yield _gauge(
        "model_version",
        "The version of each model that serves.",
        ["plant", "model"],
        {(plant.name, name): number for plant in plants for name, number in plant.models.items()},
    )


def _drift(standing: Standing) -> Iterator[Metric]:
    for field, (name, meaning) in _OF_DRIFT.items():
        samples: _Samples = {
            (line.plant, line.property): value
            for line in standing.properties
            if (value := getattr(line, field)) is not None
        }
        yield _gauge(name, meaning, ["plant", "property"], samples)
    yield _gauge(
        "drift_alarm_widening_ratio",
        "For each alarm that stands, how many times wider than trained the intervals are.",
        ["plant", "property", "model", "cause"],
        {
            (line.plant, line.property, line.model, line.alarm.cause): line.widening
            for line in standing.properties
            if line.alarm
        },
    )


def _gauge(name: str, meaning: str, labels: Sequence[str], samples: _Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"vitrify_{name}", meaning, labels=labels), samples)


def _counter(name: str, meaning: str, labels: Sequence[str], samples: _Samples) -> Metric:
    return _filled(CounterMetricFamily(f"vitrify_{name}", meaning, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: _Samples) -> Metric:
    for values, value in samples.items():
        family.add_metric(values, float(value))
    return family
