"""What the last batch left in the vessel, as a request gives it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from vitrify.chemistry.feed import FeedId, Label, Rsd, TraceAmount
from vitrify.spec import Fraction, Name, NonNegative, Number, Spec

Kilograms = Annotated[NonNegative, Field(le=1e12)]
_Amounts = Annotated[
    dict[Label, Annotated[Number, Field(ge=-1e30, le=1e30)]], Field(max_length=220)
]


class CarriedAnalysis(Spec):
    """The error that one analysis left in a heel."""

    feed_id: FeedId | None
    digest: Name
    """Of the analysis. A feed with the same digest or the same id shares this error."""
    sd: _Amounts
    """The standard deviation of each component and trace."""


class CarriedErrors(Spec):
    """The errors that a heel takes from earlier batches, for each kg of its oxides."""

    analyses: tuple[CarriedAnalysis, ...] = Field((), max_length=20)
    undetected: _Amounts = Field({})
    """How much of each component was counted at a detection limit, and may not be there."""
    chemicals_kg: _Amounts = Field({})
    """How much of each chemical it was made from. It shares the error of that assay."""
    dosing_kg: _Amounts = Field({})
    """How far each of those may be off, where its batch was not verified."""
    others: tuple[_Amounts, ...] = Field((), max_length=220)
    """Independent errors, as of transfers: what a standard deviation of each adds."""


class Heel(Spec):
    """What the last batch left in the vessel. Name that batch, or give a composition."""

    formulation_id: Name | None = None
    """The id of any step of the last batch. The heel takes its composition, traces and errors."""
    composition: dict[str, NonNegative] | None = Field(None, max_length=200)
    """Mass fractions of its oxides, before melter losses."""
    oxide_mass_kg: Kilograms
    """The mass of those oxides."""
    volume_l: Kilograms | None = None
    """The room that it takes. Needed with `vessel_volume_l`, or if the vessel has a capacity."""
    waste_loading: Fraction = 0
    """The share of it that counts as waste. Left out, that of the batch named, or else 0."""
    traces: dict[Name, TraceAmount] = Field({}, max_length=100)
    """Trace species, for each kg of its oxides."""
    rsd: Rsd | None = None
    """The relative standard deviation of a `composition` that was analysed by itself: one number,
    or one a component. Left out, the heel shares the errors of this feed and of the chemicals."""
    errors: CarriedErrors | None = None
    """Filled in by the service, from the batch named."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.formulation_id is None and self.errors is not None:
            raise ValueError("errors come from the batch that formulation_id names; or give rsd")
        if self.formulation_id is not None and self.rsd is not None:
            raise ValueError("rsd is for a composition given by hand, not with formulation_id")
        return self
