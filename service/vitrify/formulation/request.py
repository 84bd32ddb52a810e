"""What a user asks for."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from vitrify.chemistry.chemical import Portion, Price
from vitrify.chemistry.feed import Feed, Size
from vitrify.formulation.heel import Heel, Kilograms
from vitrify.formulation.plant import ChemicalCount, Confidence, LeastChance
from vitrify.spec import Fraction, Name, NonNegative, Spec

_AnyCase = BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name)

EngineName = Annotated[Literal["gekko", "sqp", "gekko-full", "mip", "evolutionary"], _AnyCase]
Algorithm = Literal["de", "ga", "es", "pso"]
ENGINE_OF_SETTING = {
    "space": "gekko-full",
    "relu": "mip",
    **dict.fromkeys(("algorithm", "seed", "population", "generations"), "evolutionary"),
}
Generations = Annotated[int, Field(ge=1, le=100_000, strict=True)]
MarginSd = Annotated[NonNegative, Field(le=20)]
Samples = Annotated[int, Field(ge=100, le=100_000, strict=True)]


class Conditions(Spec):
    """The setting in which a batch is formulated or judged."""

    plant: Name | None = None
    """The plant. If left out, the default plant."""
    confidence: Confidence | None = None
    """The level of every interval. It may not be below the plant's."""
    min_chance: LeastChance | None = None
    """The least chance of truly meeting every property limit. It may not be below the plant's."""
    heel: Heel | None = None
    """What is already in the vessel."""
    vessel_capacity_l: Size | None = None
    """The most that the vessel may hold. The plant's own capacity applies as well."""
    added_water_l: Kilograms | None = None
    """All the dilution water that has gone in so far."""
    added_sucrose_kg: Kilograms | None = None
    """All the sucrose that has gone in so far."""


class Options(Conditions):
    """Everything beside the feed. The feeds of one batch share it."""

    engine: EngineName | None = None
    """The way to solve. Left out, one that fits the models and the request is chosen: with smooth
    models, `gekko` for one feed and `sqp` for a batch."""
    min_waste_loading: Fraction | None = None
    """The least acceptable loading. The plant's own applies as well."""
    unavailable: tuple[Name, ...] = Field((), max_length=100)
    """Chemicals that must not be used."""
    stock_kg: dict[Name, Kilograms] = Field({}, max_length=100)
    """The most that can be dosed of a chemical. The plant's own stock limit applies as well."""
    added_kg: dict[Name, Kilograms] = Field({}, max_length=100)
    """Chemicals already in the vessel. The recipe then gives the least further additions."""
    max_chemicals: ChemicalCount | None = None
    """The most chemicals to use, with those already added. It may not be above the plant's."""
    least_dose_kg: dict[Name, Portion] = Field({}, max_length=100)
    """The smallest dose of a chemical that is used at all, in place of the plant's. 0 for none."""
    bag_kg: dict[Name, Portion] = Field({}, max_length=100)
    """The mass of a bag, for whole bags only, in place of the plant's. 0 to weigh it out."""
    price_per_kg: dict[Name, Price] = Field({}, max_length=100)
    """What a chemical costs, in place of the plant's price."""
    objective: Annotated[Literal["loading", "cost"], _AnyCase] = "loading"
    """The highest loading, or the least cost of chemicals that reaches `min_waste_loading`."""
    margin_sd: MarginSd = 0
    """Room to leave between each interval and its limit, in standard deviations of that
    property's model at the centre of its data."""
    space: Annotated[Literal["reduced", "full"], _AnyCase] | None = None
    """For `gekko-full`: a network's neurons as expressions (the default), or as variables."""
    relu: Annotated[Literal["big-m", "partition"], _AnyCase] | None = None
    """For `mip`: how ReLU networks are written. By default `big-m`."""
    algorithm: Annotated[Algorithm, _AnyCase] | None = None
    """For `evolutionary`: differential evolution (the default), a genetic algorithm, an evolution
    strategy, or a particle swarm."""
    seed: Annotated[int, Field(ge=0, lt=2**32, strict=True)] | None = None
    """For `evolutionary`. By default 0, so that the same request gives the same recipe."""
    population: Annotated[int, Field(ge=10, le=1000, strict=True)] | None = None
    """For `evolutionary`: how many recipes a generation holds."""
    generations: Generations | None = None
    """For `evolutionary`. Run a search that would outlast the time limit as a job."""

    @property
    def engine_asked(self) -> str | None:
        """The engine that is named, or whose settings are given."""
        implied = (own for name, own in ENGINE_OF_SETTING.items() if vars(self)[name] is not None)
        return self.engine or next(implied, None)

    @model_validator(mode="after")
    def _settings_suit_the_engine(self) -> Self:
        for name, engine in ENGINE_OF_SETTING.items():
            if vars(self)[name] is not None and engine != self.engine_asked:
                raise ValueError(f"{name} is a setting of engine {engine}, not {self.engine_asked}")
        return self


class FeedRequest(Options):
    """One feed, with its options."""

    feed: Feed
    """The waste."""


class _Linked(Spec):
    corrects: Name | None = None
    """The id of any step of the batch that this corrects. Give `added_kg` too. Whatever else is
    left out is the batch's."""
    amends: Name | None = None
    """The id of the batch's latest step, to say that figures given up to then were mistaken."""


class OptimizeRequest(_Linked, Options):
    """One feed to formulate."""

    feed: Feed | None = None
    """The waste. Only a request with `corrects` may leave it out."""


class StepRequest(_Linked, FeedRequest):
    """A request as it is solved and stored: with all that it took from its batch."""


class VerifyRequest(Conditions):
    """A batch as it was really made."""

    feed: Feed | None = None
    """The waste, and the amount that was transferred. Needed without `formulation_id`."""
    additions_kg: dict[Name, Kilograms] = Field(max_length=100)
    """All of each chemical that went in."""
    formulation_id: Name | None = None
    """The id of any step of its batch, to record it as made. Whatever is left out here is the
    batch's."""
    amends: Name | None = None
    """The id of the batch's latest step, to say that figures given up to then were mistaken."""
    monte_carlo_samples: Samples | None = None
    """Also check the process uncertainty by drawing this many batches."""

    def as_step(self) -> OptimizeRequest:
        """The same vessel, as a correction would describe it."""
        shared = self.model_fields_set & OptimizeRequest.model_fields.keys()
        own = {name: getattr(self, name) for name in shared}
        return OptimizeRequest(added_kg=self.additions_kg, corrects=self.formulation_id, **own)
