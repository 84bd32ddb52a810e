"""Measurements as evidence against a model's intervals, and the alarms that they raise."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from vitrify.learning.drift import CAUSE_IN_WORDS, Cause, Watch
from vitrify.learning.expectation import Observation
from vitrify.learning.recalibration import widening_of
from vitrify.learning.samples import in_components
from vitrify.store import datasets, drift, models, plants
from vitrify.store.database import Connection
from vitrify.store.drift import Alarm
from vitrify.store.measurements import Measurement
from vitrify.store.schema import now
from vitrify.uncertainty.property_model import PropertyModel
from vitrify.usecases.lineage import AUTHOR


class Finding(NamedTuple):
    """What is needed to raise an alarm."""

    cause: Cause
    raised_by: Measurement
    threshold: float
    since_change: list[Observation]
    last_number: int
    wider: PropertyModel | None
    """None if the version does not serve, or can be widened no more."""


def counted(found: Iterable[Measurement]) -> list[Measurement]:
    """Held ones count: a run of far outliers is just what a large shift looks like."""
    watched = (it for it in found if it.watched and not it.expected.is_repeated_by(it.value))
    return sorted(watched, key=lambda it: it.first_number)


def load_model(connection: Connection, name: str, version: int) -> PropertyModel:
    return PropertyModel.from_bytes(models.load(connection, name, version).content)


def observations(
    connection: Connection, rows: Sequence[Measurement], version: int
) -> list[Observation]:
    """Each beside the interval of this version, whichever width it was set against."""
    seen = [it.observation() for it in rows]
    others = defaultdict(list)
    for place, it in enumerate(rows):
        if it.model_version != version:
            others[it.expected.confidence].append(place)
    for confidence, places in others.items():
        model = load_model(connection, rows[0].model, version)
        glasses = in_components([rows[place].glass for place in places], model.components)
        half_widths = model.predictor.half_width(glasses, confidence).tolist()
        for place, half_width in zip(places, half_widths, strict=True):
            seen[place] = seen[place].with_model_half_width(half_width)
    return seen


def first_to_alarm(
    state: Watch, seen: Iterable[Observation], thresholds: Iterable[float], *, is_widened: bool
) -> int | None:
    """Carry the test on, up to the place in `seen` at which the evidence is enough."""
    for place, (one, threshold) in enumerate(zip(seen, thresholds, strict=False)):
        state.test(one, is_widened=is_widened)
        if state.evidence >= threshold:
            return place
    return None


def raise_alarm(connection: Connection, version: int, found: Finding) -> Alarm:
    """Record it, and put the wider version into service in every plant that uses the model."""
    name, widened_version = found.raised_by.model, None
    if found.wider:
        links = models.datasets_of(connection, name, version)
        made_from = [datasets.describe(connection, link.name, link.version) for link in links]
        content = found.wider.to_bytes()
        widened_version = models.add_version(connection, name, content, AUTHOR, made_from)
        why = CAUSE_IN_WORDS[found.cause]
        reason = f"the intervals of version {version} were shown not to hold: {why}"
        plants.promote(connection, name, widened_version, AUTHOR, reason)
    alarm = Alarm(
        id=drift.last_alarm_id(connection) + 1,
        created_at=now(),
        plant=found.raised_by.plant,
        property=found.raised_by.property,
        model=name,
        version=version,
        cause=found.cause,
        first_number=found.since_change[0].number,
        raised_by_number=found.raised_by.number,
        last_number=found.last_number,
        bias=fmean(seen.error for seen in found.since_change),
        threshold=found.threshold,
        widened_version=widened_version,
        widening=widening_of(found.wider) if found.wider else None,
    )
    drift.add_alarm(connection, alarm)
    return alarm
