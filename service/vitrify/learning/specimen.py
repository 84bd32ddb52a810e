"""Measurements as a laboratory sends them."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    model_validator,
)

from vitrify.formulation.plant import Text
from vitrify.spec import Name, NonNegative, Number, Spec

MOST_VALUES = 10_000

Composition = Literal["analysed", "as_made", "planned"]
Label = Annotated[Text, Field(min_length=1, max_length=200)]


def _plausible_time(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    # A day's grace, for a local time that was written without its zone.
    if not datetime(1971, 1, 1, tzinfo=UTC) < moment < datetime.now(UTC) + timedelta(days=1):
        raise ValueError("write a time that has passed, such as 2026-03-01T14:30:00Z")
    return moment.astimezone(UTC)


class Reading(Spec):
    """A value with its unit and the conditions of its test."""

    value: Number | StrictBool
    """For a pass/fail test, true or false."""
    unit: Annotated[Text, Field(min_length=1, max_length=40)] | None = None
    """Left out, the plant's. Another unit of the same quantity is converted."""
    celsius: Number | None = None
    """The temperature of the test. It must be the plant's, which is assumed if it is left out."""


def _as_reading(sent: object) -> object:
    return sent if isinstance(sent, dict | Reading) else {"value": sent}


AnyReading = Annotated[
    Reading, BeforeValidator(_as_reading, json_schema_input_type=float | bool | Reading)
]


class Specimen(Spec):
    """One glass, and what was measured on it."""

    formulation_id: Name | None = None
    """The stored formulation that it was made from."""
    glass: Annotated[dict[str, NonNegative], Field(max_length=200)] | None = None
    """Its mass fractions. Left out: as the batch was last verified or, failing that, as planned."""
    composition: Composition | None = None
    """How `glass` is known. Left out, `analysed`."""
    values: dict[Name, AnyReading] = Field(min_length=1, max_length=40)
    """By property: a bare value in the plant's unit, or a reading."""
    sample: Label | None = None
    """Your own name for the specimen. It tells apart two that gave the same value."""
    replicate: int = Field(1, ge=1, le=10_000, strict=True)
    """Number repeated tests of one specimen. All are trained on; the first counts towards drift."""
    measured_at: Annotated[datetime, AfterValidator(_plausible_time)] | None = None
    """With no time zone, UTC. Left out, when it arrives."""
    source: Label | None = None
    """The laboratory or instrument."""
    simulated: StrictBool = False
    """No model that is trained on a simulated value is ever called measured."""

    @model_validator(mode="after")
    def _names_a_glass(self) -> Self:
        if self.glass is None and self.formulation_id is None:
            raise ValueError("give `formulation_id` or `glass`")
        if self.glass is None and self.composition:
            raise ValueError("`composition` says how `glass` is known, and there is no `glass`")
        return self


class Specimens(Spec):
    """Measurements to store. If one is refused, none is stored."""

    measurements: list[Specimen] = Field(min_length=1, max_length=MOST_VALUES, fail_fast=True)
    """Oldest first, unless they carry their times."""
    plant: Name | None = None
    """Left out: the plant of each formulation, or else the default plant."""
