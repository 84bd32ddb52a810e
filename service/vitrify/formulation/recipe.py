"""An outcome as its user reads it."""

import math
from typing import Literal

import numpy as np

from vitrify.formulation.outcome import Adjustment, Batch, Outcome, PropertyFigures
from vitrify.formulation.rule_values import RuleResult, describe_rules
from vitrify.formulation.site import Site
from vitrify.spec import Spec
from vitrify.uncertainty.property_model import Origin, Scale

PROVEN_WITHIN = 1e-3  # 0.1 wt% of loading


class ModelReference(Spec):
    """A model version in the registry."""

    name: str
    version: int
    origin: Origin
    """Where its training data came from."""


class Sourced(Spec):
    """An answer, and what it rests on."""

    models: dict[str, ModelReference]
    """The model version behind each property."""
    simulated: bool
    """True if any of them was trained on simulated data. Do not make glass from such an answer."""


class Adjusted(Spec):
    """A figure that the service put into the request."""

    field: str
    value: float
    reason: str


class PropertyResult(Spec):
    """A property of a glass."""

    value: float
    """The prediction."""
    interval: tuple[float, float]
    """Where a measurement is expected, with model and process uncertainty together."""
    unit: str
    limits: tuple[float | None, float | None]
    """The minimum and the maximum; null where there is none."""
    binding: bool
    """Whether the interval reaches a limit, once dosing is allowed for."""
    model_interval: tuple[float, float]
    """The interval from the model's uncertainty alone."""
    process_sd: float
    """The standard deviation from errors of analysis, transfer, assay and retention, on `scale`."""
    scale: Scale
    """On a `log` scale, a `process_sd` of 0.05 is about 5% of the value."""


class Addition(Spec):
    """A chemical to weigh out."""

    chemical: str
    mass_kg: float
    """As weighed, rounded to the scale."""
    interval_kg: tuple[float, float]
    """Any doses inside their intervals, all at once, meet every limit."""


class TraceResult(Spec):
    """A trace species in the glass."""

    per_kg: float
    """The amount in a kg of glass."""
    unit: str
    maximum_per_kg: float | None


class Glass(Sourced):
    """The glass that a batch makes."""

    waste_loading: float
    """The share of the glass that comes from waste, as a mass fraction."""
    waste_loading_interval: tuple[float, float]
    """From process uncertainty."""
    glass_mass_kg: float
    basis: str
    """The field of the feed that set the size of the batch."""
    feed_oxide_kg: float
    """The oxides that the feed brings, before melter losses."""
    feed_volume_l: float | None
    """The feed to transfer; null for a feed given as oxides."""
    water_l: float
    """The dilution water of the whole batch."""
    sucrose_kg: float
    """The sucrose of the whole batch, for the plant's carbon-to-nitrogen ratio."""
    glass: dict[str, float]
    """Mass fractions, after melter losses."""
    batched_glass: dict[str, float] | None
    """Mass fractions before melter losses; null for a plant that loses nothing."""
    traces: dict[str, TraceResult]
    properties: dict[str, PropertyResult]
    rules: dict[str, RuleResult]
    confidence: float
    """The level of every interval."""
    chance_within_limits: float | None = None
    """That the glass truly meets every property limit at once, given model and process error.
    Null where a model's error cannot be told from measurement noise."""
    unusualness: float | None = None
    """How far the glass is from the models' training glasses: 0 at their centre, and 1 at the edge
    of the region that recipes keep to. Null if no model has a region."""
    counted_as_others: tuple[str, ...]
    """Analytes that the plant does not name, and that count as `Others`."""
    taken_as_zero: tuple[str, ...]
    """Components that the feed did not mention."""
    below_detection: tuple[str, ...]
    """Analytes that were counted at their detection limit. Every limit holds down to 0 of them."""
    adjusted: tuple[Adjusted, ...] = ()
    """Errors that were raised to the plant's least, and figures that had to be assumed."""


class Recipe(Glass):
    """What to add. The independent check has recomputed every figure from these masses."""

    engine: str
    """The engine that found it."""
    solver: str | None
    """`IPOPT` or `APOPT`, if Gekko found it."""
    additions: list[Addition]
    """Chemicals that are not needed are left out."""
    binding: tuple[str, ...]
    """The limits that the recipe reaches, such as `conductivity.maximum`."""
    cut_short: bool
    """True if a time limit stopped an engine, so that a replay may differ."""
    cost: float | None
    """Of the additions, in the currency of the prices; null unless each of them has a price."""
    optimum: Literal["proven", "best found"]
    """`proven` if a bound shows that no recipe has a loading over 0.001 higher."""
    loading_bound: float | None
    """No recipe has a higher loading; null if the engine proves no bound."""
    loading_gap: float | None
    """How far that bound is above this recipe's loading."""


class Conflict(Sourced):
    """Why no recipe exists."""

    conflict: tuple[str, ...]
    """The limits in the way."""
    smallest_conflict: tuple[str, ...] | None
    """The fewest limits that cannot all be met; `range` is the models' whole composition range.
    Null for a row of a batch and where it would take too long, when the explanation gives it,
    and for models that are not smooth."""
    nearest_waste_loading: float | None
    """The highest loading that can be reached; null if no loading meets the other limits."""
    adjusted: tuple[Adjusted, ...] = ()
    """Errors that were raised to the plant's least, and figures that had to be assumed."""


def describe_source(site: Site) -> dict[str, object]:
    """The fields of `Sourced`."""
    models = {
        name: {"name": served.name, "version": served.version, "origin": served.model.origin}
        for name, served in site.models.items()
    }
    return {"models": models, "simulated": site.simulated}


def describe_adjustments(adjusted: tuple[Adjustment, ...]) -> tuple[Adjusted, ...]:
    return tuple(Adjusted(field=own.field, value=own.value, reason=own.reason) for own in adjusted)


def describe_properties(
    site: Site, figures: list[PropertyFigures], binding: tuple[str, ...] = ()
) -> dict[str, object]:
    """A `PropertyResult`'s fields for each property."""
    reached = {limit.rpartition(".")[0] for limit in binding}
    return {
        name: {
            "value": own.value,
            "interval": (own.low, own.high),
            "unit": definition.unit,
            "limits": (
                None if own.minimum == -math.inf else own.minimum,
                None if own.maximum == math.inf else own.maximum,
            ),
            "binding": name in reached,
            "model_interval": (own.model_low, own.model_high),
            "process_sd": own.process_sd,
            "scale": scale,
        }
        for (name, definition), scale, own in zip(
            site.plant.properties.items(), site.scales, figures, strict=True
        )
    }


def describe_glass(site: Site, outcome: Outcome, batch: Batch) -> dict[str, object]:
    """The fields of `Glass`."""
    plant, loading, reach = site.plant, batch.waste_loading, batch.waste_loading_half_width
    count, batched = len(plant.components), None
    if plant.retention:
        before = np.divide(batch.glass, site.columns.retention)[:count]
        batched = dict(zip(plant.components, (before / before.sum()).tolist(), strict=True))
    return describe_source(site) | {
        "waste_loading": loading,
        "waste_loading_interval": (max(loading - reach, 0), min(loading + reach, 1)),
        "glass_mass_kg": batch.glass_mass_kg,
        "basis": batch.basis,
        "feed_oxide_kg": batch.feed_oxide_kg,
        "feed_volume_l": batch.feed_volume_l,
        "water_l": batch.water_l,
        "sucrose_kg": batch.sucrose_kg,
        "glass": dict(zip(plant.components, batch.glass[:count], strict=True)),
        "batched_glass": batched,
        "traces": {
            name: {"per_kg": amount, "unit": trace.unit, "maximum_per_kg": trace.maximum_per_kg}
            for (name, trace), amount in zip(plant.traces.items(), batch.glass[count:], strict=True)
        },
        "properties": describe_properties(site, batch.properties, outcome.limits),
        "rules": describe_rules(site, [batch.glass])[0],
        "confidence": batch.confidence,
        "chance_within_limits": batch.chance_within_limits,
        "unusualness": batch.unusualness,
        "counted_as_others": outcome.counted_as_others,
        "taken_as_zero": outcome.taken_as_zero,
        "below_detection": outcome.below_detection,
        "adjusted": describe_adjustments(outcome.adjusted),
    }


def describe_recipe(site: Site, outcome: Outcome) -> Recipe:
    batch = outcome.batch
    assert batch is not None, "only an optimal outcome has a recipe"
    additions = [
        {
            "chemical": name,
            "mass_kg": mass_kg,
            "interval_kg": [
                round(mass_kg * (1 + way * chemical.dosing_tolerance), 9) for way in (-1, 1)
            ],
        }
        for (name, chemical), mass_kg in zip(
            site.plant.chemicals.items(), batch.additions_kg, strict=True
        )
        if mass_kg > 0
    ]
    bound = outcome.loading_bound
    gap = None if bound is None else max(bound - batch.waste_loading, 0)
    own = {
        "cost": batch.cost,
        "optimum": "proven" if gap is not None and gap <= PROVEN_WITHIN else "best found",
        "loading_bound": None if gap is None else batch.waste_loading + gap,
        "loading_gap": gap,
        "engine": outcome.engine,
        "solver": outcome.solver,
        "additions": additions,
        "binding": outcome.limits,
        "cut_short": outcome.cut_short,
    }
    return Recipe.model_validate(describe_glass(site, outcome, batch) | own)


def describe_conflict(site: Site, outcome: Outcome) -> Conflict:
    own = {
        "conflict": outcome.limits,
        "smallest_conflict": outcome.smallest_conflict,
        "nearest_waste_loading": outcome.nearest_waste_loading,
        "adjusted": describe_adjustments(outcome.adjusted),
    }
    return Conflict.model_validate(describe_source(site) | own)
