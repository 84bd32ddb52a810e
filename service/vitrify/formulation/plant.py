"""A plant: its chemicals, limits and process. Versioned data, written as YAML or JSON."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from vitrify.chemistry.analysis import FeedRules
from vitrify.chemistry.chemical import Chemical
from vitrify.chemistry.components import OTHERS, component_name
from vitrify.chemistry.elements import CUSTOMARY_FORM
from vitrify.chemistry.feed import Feed, Size
from vitrify.errors import InvalidInputError
from vitrify.formulation.learning_policy import LearningPolicy
from vitrify.spec import Fraction, Name, NonNegative, Number, Positive, Spec
from vitrify.tables.mapping import FileMapping


def _spelt_canonically(text: str) -> str:
    try:
        return component_name(text, "component")
    except InvalidInputError as error:
        raise ValueError(error.cause) from None


Component = Annotated[str, AfterValidator(_spelt_canonically)]
Confidence = Annotated[Number, Field(ge=0.5, lt=1)]
LeastChance = Annotated[Number, Field(ge=0, lt=1)]
RelativeError = Annotated[Number, Field(ge=0, le=1)]
Retention = Annotated[Number, Field(ge=1e-6, le=1)]
ChemicalCount = Annotated[int, Field(ge=1, le=1000, strict=True)]
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class WeightedSum(Spec):
    """A figure that is linear in the glass, such as Na2O + 0.66 K2O."""

    weights: dict[Component, Number] = Field(min_length=1)
    """What each component's mass fraction is multiplied by."""
    basis: Literal["retained", "batched"] = "retained"
    """`retained`: the glass that is poured. `batched`: its composition before melter losses."""


class Rule(WeightedSum):
    """A limit on the composition itself."""

    minimum: Number | None = None
    """The least that the weighted sum of mass fractions may be."""
    maximum: Number | None = None
    """The most that it may be: 0.24 for 24 wt%."""

    @model_validator(mode="after")
    def _can_bind(self) -> Self:
        if self.minimum is None and self.maximum is None:
            raise ValueError("a rule needs a minimum or a maximum")
        _require_order(self.minimum, self.maximum)
        reach = max(map(abs, self.weights.values()))
        if any(abs(limit or 0) > reach for limit in (self.minimum, self.maximum)):
            raise ValueError("no glass comes near this limit: write 0.24 for 24 wt%")
        return self


class Property(Spec):
    """A modelled property and its limits. The whole interval must lie inside them."""

    model: Name
    """The registry model whose promoted version serves this property."""
    unit: Annotated[Text, Field(max_length=40)]
    """The unit of the limits, which must be the model's. `probability` for a pass/fail test."""
    minimum: Number | WeightedSum | None = None
    """A number, or a figure of the glass: `{weights: {SO3: 100}}` is its own SO3 in wt%."""
    maximum: Number | WeightedSum | None = None
    """As `minimum`."""
    celsius: Number | None = None
    """The temperature at which the property is measured, if it has one."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        _require_order(self.minimum, self.maximum)
        return self


class Trace(Spec):
    """A species of negligible mass, such as a radionuclide, that is followed into the glass."""

    unit: Annotated[Text, Field(max_length=40)]
    """What amounts are counted in, such as `Bq` or `mg`."""
    maximum_per_kg: Positive | None = None
    """The most that a kg of glass may hold. A feed must then report the species."""
    basis: Literal["retained", "batched"] = "retained"
    """Whether the maximum applies after melter losses or before them."""
    rsd: RelativeError = 0
    """The relative standard deviation of its analysis. A live request may not state less."""


class Plant(Spec):
    """Everything about a plant that a recipe depends on, except the models themselves."""

    name: Name
    """What requests call this plant."""
    description: Text = ""
    """Free text."""
    components: tuple[Component, ...] = Field(min_length=2, max_length=120)
    """The oxides and halogens that the plant tells apart. It must include `Others`."""
    chemicals: dict[Name, Chemical] = Field(min_length=1, max_length=60)
    """The glass formers that can be added."""
    properties: dict[Name, Property] = Field(min_length=1, max_length=40)
    """The modelled properties."""
    rules: dict[Name, Rule] = Field({}, max_length=200)
    """Linear limits on the composition."""
    confidence: Confidence = 0.9
    """The level of every two-sided interval. A request may raise it."""
    min_chance: LeastChance = 0.95
    """The least chance that a glass truly meets every property limit at once. A request may raise
    it. With 0, only the intervals are limited."""
    min_waste_loading: Annotated[Fraction, Field(ge=0.001)] = 0.05
    """The least loading that is worth melting. A request may raise it."""
    max_chemicals: ChemicalCount | None = None
    """The most chemicals that one batch may use: the number of hoppers. A request may lower it."""
    feed: FeedRules = FeedRules()
    """What an analysis must report, what is plausible, and its error."""
    volume_rsd: RelativeError = 0
    """The relative standard deviation of the amount of waste transferred."""
    least_volume_rsd: RelativeError | None = None
    """The least such error that a live request may state. Left out, it is `volume_rsd`."""
    vessel_capacity_l: Size | None = None
    """The most that the vessel may hold. Feeds must then be concentrations, and each chemical needs
    a density. A request may lower it."""
    traces: dict[Name, Trace] = Field({}, max_length=100)
    """Trace species to follow."""
    retention: dict[str, Retention] = Field({})
    """The share of a component or trace that stays in the glass; 1 where not given."""
    retention_rsd: dict[str, RelativeError] = Field({})
    """The relative standard deviation of each retention."""
    carbon_to_nitrogen: NonNegative | None = None
    """Sucrose is added until there are this many moles of organic carbon a mole of nitrogen."""
    dilute_to_mol_per_l: dict[str, Positive] = Field({})
    """Water is added until the waste holds no more than this of each element named."""
    reference_feeds: tuple[Feed, ...] = Field((), max_length=100)
    """Typical feeds. A model is not promoted if one of them stops solving with it."""
    learning: LearningPolicy = LearningPolicy()
    """What the service does with measurements."""
    mappings: dict[Name, FileMapping] = Field({}, max_length=100)
    """How to read the files that come again and again, such as a laboratory's weekly export."""

    @property
    def trace_units(self) -> dict[str, str]:
        return {name: trace.unit for name, trace in self.traces.items()}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if OTHERS not in self.components or len(set(self.components)) < len(self.components):
            raise ValueError(f"components must be distinct, and include {OTHERS}")
        sums: dict[str, object] = {f"rules.{name}": rule for name, rule in self.rules.items()}
        for name, limits in self.properties.items():
            sums[f"properties.{name}.minimum"] = limits.minimum
            sums[f"properties.{name}.maximum"] = limits.maximum
        for field, figure in sums.items():
            if isinstance(figure, WeightedSum):
                _require_known(field, set(figure.weights), self.components)
        tracked = (*self.components, *self.traces)
        _require_known("retention", set(self.retention), tracked)
        _require_known("retention_rsd", set(self.retention_rsd), tracked)
        _require_known("dilute_to_mol_per_l", set(self.dilute_to_mol_per_l), tuple(CUSTOMARY_FORM))
        names = [name.lower() for name in (*tracked, *self.properties, *self.rules)]
        for group in (names, [name.lower() for name in self.chemicals]):
            if twice := sorted({name for name in group if group.count(name) > 1}):
                raise ValueError(f"the name {twice[0]} is used twice")
        if reserved := {"range", "stock"}.intersection(name.split(".")[0] for name in names):
            raise ValueError(f"the name {reserved.pop()} is kept for the service's own limits")
        return self

    @model_validator(mode="after")
    def _can_reckon_room(self) -> Self:
        for name, chemical in self.chemicals.items():
            if self.vessel_capacity_l and not chemical.density_kg_per_l:
                raise ValueError(f"vessel_capacity_l needs density_kg_per_l for {name}")
        return self


def _require_order(minimum: object, maximum: object) -> None:
    if isinstance(minimum, float) and isinstance(maximum, float) and minimum >= maximum:
        raise ValueError("the minimum must be below the maximum")


def _require_known(field: str, names: set[str], known: tuple[str, ...]) -> None:
    if unknown := sorted(names.difference(known)):
        raise ValueError(f"{field} names {unknown[0]}, which is not among {', '.join(known)}")
