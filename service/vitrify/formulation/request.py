"""What a user asks for."""

from typing import Annotated, Literal

from pydantic import Field

from vitrify.chemistry.feed import Feed
from vitrify.formulation.plant import Confidence
from vitrify.spec import Fraction, Name, NonNegative, Spec

EngineName = Literal["gekko", "sqp", "gekko-full"]
Samples = Annotated[int, Field(ge=100, le=100_000, strict=True)]
Kilograms = Annotated[NonNegative, Field(le=1e12)]


class Heel(Spec):
    """What the last batch left in the vessel."""

    composition: dict[str, NonNegative] = Field(max_length=200)
    """Mass fractions of its oxides, before melter losses: the last recipe's `batched_glass`."""
    oxide_mass_kg: Kilograms
    """The mass of those oxides."""
    volume_l: Kilograms | None = None
    """The room that it takes. Needed with `vessel_volume_l`."""
    waste_loading: Fraction = 0
    """The share of it that counts as waste."""
    traces: dict[Name, NonNegative] = Field({}, max_length=100)
    """Trace species, for each kg of its oxides."""


class Conditions(Spec):
    """The setting in which a batch is formulated or judged."""

    plant: Name | None = None
    """The plant. If left out, the default plant."""
    confidence: Confidence | None = None
    """The level of every interval. It may not be below the plant's."""
    heel: Heel | None = None
    """What is already in the vessel."""


class Options(Conditions):
    """Everything beside the feed. The feeds of one batch share it."""

    engine: EngineName | None = None
    """The way to solve: by default `gekko` for one feed, and `sqp` for a batch."""
    min_waste_loading: Fraction | None = None
    """The least acceptable loading. The plant's own applies as well."""
    unavailable: tuple[Name, ...] = Field((), max_length=100)
    """Chemicals that must not be used."""
    stock_kg: dict[Name, Kilograms] = Field({}, max_length=100)
    """The most that can be dosed of a chemical. The plant's own stock limit applies as well."""
    added_kg: dict[Name, Kilograms] = Field({}, max_length=100)
    """Chemicals already in the vessel. The recipe then gives the least further additions."""


class OptimizeRequest(Options):
    """One feed to formulate."""

    feed: Feed
    """The waste."""
    corrects: Name | None = None
    """The id of the formulation of which this is a later step."""


class VerifyRequest(Conditions):
    """A batch as it was really made."""

    feed: Feed
    """The waste, and the amount that was transferred."""
    additions_kg: dict[Name, Kilograms] = Field(max_length=100)
    """The mass of each chemical that went in."""
    formulation_id: Name | None = None
    """The recipe that it was made from, to record it as made."""
    monte_carlo_samples: Samples | None = None
    """Also check the process uncertainty by drawing this many batches."""
