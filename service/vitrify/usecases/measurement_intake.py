"""From what a laboratory sent to measurements, each beside the interval that was given for it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import orjson

from vitrify.chemistry.components import glass_fractions
from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.recipe import PropertyResult
from vitrify.formulation.site import Site
from vitrify.learning.expectation import Expectation
from vitrify.learning.samples import in_components
from vitrify.learning.specimen import MOST_VALUES, Composition, Reading, Specimen, Specimens
from vitrify.learning.units import checked_value
from vitrify.store.measurements import Measurement
from vitrify.store.schema import now
from vitrify.uncertainty.temperature import temperatures_differ
from vitrify.usecases.service import Service
from vitrify.usecases.steps.record import MelterBatch

IS_THE_PREDICTION = "it repeats the prediction, or an end of its interval"
_NEAR_RANGE = 0.02  # mass fraction: a glass at a bound is analysed now inside it, now outside


@dataclass
class _Subject:
    """A specimen's glass, and what the service said of it."""

    model_set_id: int
    glass: dict[str, float]
    composition: Composition
    properties: dict[str, PropertyResult]
    confidence: float
    verification_id: str | None = None


def prepare(service: Service, request: Specimens, by: str) -> list[Measurement]:
    """In the order sent, and not yet numbered."""
    if sum(len(specimen.values) for specimen in request.measurements) > MOST_VALUES:
        raise TooLargeError(f"send at most {MOST_VALUES:,} values at a time", "measurements")
    default_set_id = None
    if any(specimen.formulation_id is None for specimen in request.measurements):
        default_set_id = service.serving_set_id(request.plant)
    subjects = [
        _subject(service, specimen, request.plant, default_set_id, f"measurements.{row}")
        for row, specimen in enumerate(request.measurements)
    ]
    _predict_given_glasses(service, subjects)
    arrived = now()
    return [
        measurement
        for row, (specimen, subject) in enumerate(zip(request.measurements, subjects, strict=True))
        for measurement in _measurements(
            service.site(subject.model_set_id), specimen, subject, arrived, by, row
        )
    ]


def value_fields(
    reading: Reading, unit: str, wanted: float | None, expected: Expectation, field: str
) -> dict[str, object]:
    """The fields of a `Measurement` that follow from its reading. `wanted` is in °C."""
    sent = reading.celsius
    if temperatures_differ(sent, wanted):
        raise InvalidInputError(f"it is modelled at {wanted:g} °C, not at {sent:g} °C", field)
    value = checked_value(reading.value, reading.unit, unit, expected.scale, field)
    seen, held_because = expected.observe(0, value), None
    if expected.is_repeated_by(value):
        held_because = IS_THE_PREDICTION
    elif seen.is_far:
        held_because = f"it is {seen.standard_error:+.3g} standard deviations from the prediction"
    return {
        "value": value,
        "unit": unit,
        "sent_value": float(reading.value),
        "sent_unit": reading.unit,
        "celsius": wanted if sent is None else sent,
        "status": "held" if held_because else "accepted",
        "held_because": held_because,
    }


def id_from(*identity: object) -> str:
    digest = hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS))
    return f"m_{digest.hexdigest()[:24]}"


def _subject(
    service: Service, specimen: Specimen, plant: str | None, set_id: int | None, field: str
) -> _Subject:
    if specimen.formulation_id:
        link = f"{field}.formulation_id"
        batch = MelterBatch.named_in(service, specimen.formulation_id, link, plant)
        if specimen.glass is None:
            return _as_made(batch, link)
        set_id = batch.latest.stored.model_set_id
    assert set_id is not None and specimen.glass is not None
    own = service.site(set_id).plant
    fractions = glass_fractions(specimen.glass, own.components, f"{field}.glass")
    glass = dict(zip(own.components, fractions.tolist(), strict=True))
    return _Subject(set_id, glass, specimen.composition or "analysed", {}, own.confidence)


def _as_made(batch: MelterBatch, field: str) -> _Subject:
    if batch.what_if:
        cause = f"that is a what-if, not a step that was made: name {batch.id}, or give `glass` too"
        raise InvalidInputError(cause, field)
    if (step := batch.as_made) is None or (made := step.glass) is None:
        cause = "its batch ended with no recipe, and was not verified since: give `glass` as well"
        raise InvalidInputError(cause, field)
    subject = _Subject(
        step.stored.model_set_id, made.glass, "planned", made.properties, made.confidence
    )
    if step.is_verification:
        subject.composition, subject.verification_id = "as_made", step.id
    return subject


def _predict_given_glasses(service: Service, subjects: Sequence[_Subject]) -> None:
    by_set = defaultdict(list)
    for subject in subjects:
        if not subject.properties:
            by_set[subject.model_set_id].append(subject)
    for set_id, waiting in by_set.items():
        request = PredictRequest(glasses=[subject.glass for subject in waiting])
        predictions = service.run(set_id, predict, request).predictions
        for subject, prediction in zip(waiting, predictions, strict=True):
            subject.properties = prediction.properties


def _measurements(
    site: Site, specimen: Specimen, subject: _Subject, arrived: datetime, by: str, row: int
) -> Iterator[Measurement]:
    sent_glass = specimen.glass and {k: round(x, 8) for k, x in subject.glass.items() if x}
    which = (site.plant.name, specimen.formulation_id, sent_glass)
    told_apart = (specimen.sample, specimen.replicate, specimen.measured_at)
    for name, reading in specimen.values.items():
        field = f"measurements.{row}.values.{name}"
        if name not in site.models:
            cause = f"plant {site.plant.name} has only {', '.join(site.models)}"
            raise InvalidInputError(cause, field)
        served = site.models[name]
        expected = Expectation.of(subject.properties[name], subject.confidence)
        limits = site.plant.properties[name]
        model = served.model
        celsius = model.celsius if limits.celsius is None else limits.celsius
        own = value_fields(reading, limits.unit, celsius, expected, field)
        glass = in_components([subject.glass], model.components)
        is_near = abs(glass.clip(model.lowest, model.highest) - glass).max() <= _NEAR_RANGE
        may_count = model.origin == "simulated" or not specimen.simulated
        yield Measurement.model_validate(
            own
            | specimen.model_dump(include={"formulation_id", "sample", "replicate", "simulated"})
            | {
                "id": id_from(which, told_apart, name, f"{own['value']:.10g}"),
                "number": 0,
                "first_number": 0,
                "plant": site.plant.name,
                "property": name,
                "glass": subject.glass,
                "composition": subject.composition,
                "verification_id": subject.verification_id,
                "measured_at": specimen.measured_at or arrived,
                "source": specimen.source or "",
                "model": served.name,
                "model_version": served.version,
                "expected": expected,
                "watched": bool(is_near) and may_count and specimen.replicate == 1,
                "created_at": arrived,
                "created_by": by,
            }
        )
