"""How the served intervals are holding. It reads running sums, and no measurement."""

import math

from vitrify.learning.drift import Watch, alarm_threshold
from vitrify.learning.recalibration import widening_of
from vitrify.spec import Spec
from vitrify.store import drift, measurements, plants
from vitrify.store.drift import Alarm
from vitrify.usecases.service import Service

_MOST_ALARMS = 100


class VersionDrift(Spec):
    """One model version against the measurements that were set against it. Null with none."""

    version: int
    measurements: int
    """How many count: accepted and held ones, without further replicates."""
    coverage: float | None
    """The share inside the interval given. Null for a pass/fail property."""
    promised_coverage: float | None
    """The mean level of those intervals."""
    bias: float | None
    """The mean of measured less predicted, on the modelling scale; or of outcome less chance."""
    bias_sd: float | None
    """The same in standard deviations."""
    evidence: float
    """From 0 to 1, at which the alarm is raised."""


class PropertyDrift(VersionDrift):
    """A property of a plant in service, with the figures of the version that serves it."""

    plant: str
    property: str
    model: str
    in_alarm: bool
    """The version was widened after an alarm, or raised one, and that alarm is not lifted."""
    alarm: Alarm | None
    """That alarm, whichever plant's measurements raised it."""
    widening: float
    """How many times wider alarms have made its intervals."""
    alarms: int
    """How many the model has ever raised."""
    held: int
    """Measurements that wait for a review."""
    versions: list[VersionDrift]
    """Every version that has measurements, oldest first."""


class Drift(Spec):
    """The state of every served property."""

    properties: list[PropertyDrift]
    alarms: list[Alarm]
    """The latest 100, newest first, with the lifted ones."""


def report(service: Service, plant: str | None = None) -> Drift:
    """For one plant or, with no name, for all in service."""
    with service.database.read() as connection:
        names = [it.name for it in plants.summaries(connection) if not it.retired_at]
        set_ids = [plants.serving_set_id(connection, it) for it in ([plant] if plant else names)]
        watches, alarms = drift.watches(connection), drift.alarms(connection)
        held = measurements.count_held(connection)
    lines = []
    for site in map(service.site, set_ids):
        threshold = alarm_threshold(site.plant.learning.false_alarm_rate, len(site.models))
        for name, served in site.models.items():
            is_verdict = served.model.scale == "logit"
            versions = {
                version: _figures(version, watches[model, version], threshold, is_verdict)
                for model, version in sorted(watches)
                if model == served.name
            }
            serving = versions.get(served.version) or _figures(served.version, Watch(), 1, False)
            own = [alarm for alarm in alarms if alarm.model == served.name]
            standing = drift.standing_alarm(own, served.version)
            line = PropertyDrift(
                **dict(serving),
                plant=site.plant.name,
                property=name,
                model=served.name,
                in_alarm=standing is not None,
                alarm=standing,
                widening=widening_of(served.model),
                alarms=len(own),
                held=held.get((site.plant.name, name), 0),
                versions=list(versions.values()),
            )
            lines.append(line)
    shown = {line.model for line in lines}
    return Drift(properties=lines, alarms=[it for it in alarms if it.model in shown][:_MOST_ALARMS])


def _figures(version: int, watch: Watch, threshold: float, is_verdict: bool) -> VersionDrift:
    def mean(total: float) -> float | None:
        return total / watch.count if watch.count else None

    return VersionDrift(
        version=version,
        measurements=watch.count,
        coverage=None if is_verdict else mean(watch.covered),
        promised_coverage=None if is_verdict else mean(watch.confidence_sum),
        bias=mean(watch.error_sum),
        bias_sd=mean(watch.standard_error_sum),
        evidence=min(math.log1p(watch.evidence) / math.log1p(threshold), 1),
    )
