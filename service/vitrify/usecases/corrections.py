"""Putting right a batch that is already in the vessel."""

from typing import Self

from pydantic import Field, model_validator

from vitrify.chemistry.feed import OXIDE_WHOLE, SIZES, TRANSFERS, Feed, Size
from vitrify.errors import InvalidInputError
from vitrify.formulation.heel import Kilograms
from vitrify.formulation.request import OptimizeRequest
from vitrify.spec import Fraction, Name, Spec

_OF_FEED = (*TRANSFERS, "volume_rsd")
FIELDS_OF_CORRECTION = {f"feed.{name}": name for name in _OF_FEED}


class Correction(Spec):
    """What is in the vessel now. The analysis, heel and options are the batch's."""

    volume_l: Size | None = None
    """The feed that was transferred, as measured. Give this or `oxide_mass_kg`."""
    oxide_mass_kg: Size | None = None
    """The same, for a feed given as oxides."""
    volume_rsd: Fraction | None = None
    """The error of that measurement. Left out, the batch's."""
    added_kg: dict[Name, Kilograms] = Field(max_length=100)
    """All of each chemical that has gone in so far, in this step and earlier ones."""
    added_water_l: Kilograms | None = None
    """All the dilution water so far. Left out, what was ordered with the chemicals that went in."""
    added_sucrose_kg: Kilograms | None = None
    """The same, for sucrose."""
    unavailable: tuple[Name, ...] | None = Field(None, max_length=100)
    """Chemicals of which no more can be added. Left out, the batch's."""
    vessel_capacity_l: Size | None = None
    """The most that the vessel may hold. Left out, the batch's, or the plant's, or else the level
    that the first recipe filled to."""
    amends: Name | None = None
    """The id of the batch's latest step, to say that figures given up to then were mistaken."""

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if (self.volume_l is None) == (self.oxide_mass_kg is None):
            raise ValueError("give the measured transfer as one of volume_l and oxide_mass_kg")
        return self


class CorrectionOf(Spec):
    """A correction, with the id of any step of its batch."""

    formulation_id: str
    correction: Correction

    def as_step(self, known: Feed) -> OptimizeRequest:
        """What `/v1/optimize` would be sent, for a batch of the `known` feed."""
        stated = self.correction.model_dump(exclude_none=True)
        if "volume_l" in stated and known.unit in OXIDE_WHOLE:
            raise InvalidInputError("the feed was given as oxides: give oxide_mass_kg", "volume_l")
        measured = {name: stated.pop(name) for name in _OF_FEED if name in stated}
        feed = Feed.model_validate(known.model_dump(exclude=set(SIZES)) | measured)
        return OptimizeRequest(feed=feed, corrects=self.formulation_id, **stated)
