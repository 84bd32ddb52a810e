"""The properties of glasses whose composition is given, and whether they meet the limits."""

from itertools import compress

import numpy as np
from pydantic import Field

from vitrify.arrays import Floats
from vitrify.chemistry.components import SUM_TOLERANCE, glass_fractions, named_amounts, spread
from vitrify.formulation.figures import property_figures
from vitrify.formulation.limits import RANGE
from vitrify.formulation.plant import Confidence, LeastChance
from vitrify.formulation.recipe import PropertyResult, Sourced, describe_properties, describe_source
from vitrify.formulation.rule_values import RuleResult, describe_rules
from vitrify.formulation.site import Level, Site
from vitrify.spec import Name, NonNegative, Spec

MOST_GLASSES = 10_000
_LAST_DIGITS = 1e-9  # a glass that is typed exactly at a limit meets it


class PredictRequest(Spec):
    """Glasses to predict."""

    glasses: list[dict[str, NonNegative]] = Field(
        min_length=1, max_length=MOST_GLASSES, fail_fast=True
    )
    """Mass fractions of oxides after melter losses, which sum to 1 within 2%."""
    plant: Name | None = None
    """The plant whose models and limits apply. If left out, the default plant."""
    confidence: Confidence | None = None
    """The level of the intervals. It may not be below the plant's."""
    min_chance: LeastChance | None = None
    """The least chance of meeting every property limit. It may not be below the plant's."""


class PredictedGlass(Spec):
    """What the models say of one glass."""

    properties: dict[str, PropertyResult]
    """Here `binding` means that the interval reaches or passes a limit."""
    in_range: bool
    """Whether the glass lies inside the range and the region of the models' training glasses."""
    out_of_range: list[str]
    """The bounds of that range that it breaks."""
    unusualness: float | None = None
    """0 at the centre of the training glasses, and 1 at the edge of their region. Null if no model
    has a region."""


class Prediction(PredictedGlass):
    """One glass, judged against the plant's limits."""

    rules: dict[str, RuleResult]
    chance_within_limits: float | None
    """That the glass truly meets every property limit at once, given the models' error. Null where
    a model's error cannot be told from measurement noise."""
    acceptable: bool
    """Whether it breaks no limit. A composition has no process error, trace species or waste
    loading, so only a verification judges those."""
    broken: list[str]
    """The limits that it breaks: of properties, `min_chance`, rules and the models' range."""


class Predictions(Sourced):
    """A prediction for each glass, in order."""

    predictions: list[Prediction]
    confidence: float


def predict(site: Site, request: PredictRequest) -> Predictions:
    return Predictions.model_validate(describe_predictions(site, request))


def describe_predictions(site: Site, request: PredictRequest) -> dict[str, object]:
    """The fields of `Predictions`. Thousands of them cost far less to write than to validate."""
    level = site.level(request.confidence, request.min_chance)
    glasses, count = _fractions(site, request.glasses), len(site.models)
    values = np.column_stack([own.predict(glasses) for own in site.stack.surrogates])
    mean, half_width = values[:, :count], level.model * np.sqrt(values[:, count : 2 * count])
    limit, margins, chance = _judge(site, glasses, values, level)
    own = slice(len(site.property_limits.names))
    figures = property_figures(site, mean, half_width, np.zeros_like(mean), limit[:, own], level)
    unknown = [None] * len(glasses)
    predictions = []
    for properties, rules, reaches, breaks, own_chance, unusualness in zip(
        figures,
        describe_rules(site, glasses),
        (margins[:, own] <= 0).tolist(),
        np.logical_not(margins >= -_LAST_DIGITS).tolist(),
        chance.tolist() if site.tells_chance else unknown,
        site.unusualness(glasses).max(axis=1).tolist() if site.regions else unknown,
        strict=True,
    ):
        reached = tuple(compress(site.limit_names, reaches))
        broken = list(compress(site.limit_names, breaks))
        out_of_range = [name for name in broken if name.startswith(f"{RANGE}.")]
        predictions.append(
            {
                "acceptable": not broken,
                "broken": broken,
                "properties": describe_properties(site, properties, reached),
                "rules": rules,
                "chance_within_limits": own_chance,
                "in_range": not out_of_range,
                "out_of_range": out_of_range,
                "unusualness": unusualness,
            }
        )
    return describe_source(site) | {"predictions": predictions, "confidence": level.confidence}


def _judge(
    site: Site, glasses: Floats, values: Floats, level: Level
) -> tuple[Floats, Floats, Floats]:
    """The modelled limits, the margin of each of `Site.limit_names`, and the chance.

    It is the check's judgement where nothing is dosed and there is no process error. That needs
    only the `values` of the site's stack, and none of its gradients.
    """
    limits = site.modelled_limits
    limit, _ = limits.at(glasses[:, None])
    mean, half_square, half_variance = np.split(values @ level.to_limits.T, 3, axis=1)
    distance, sd = limits.sign * (mean - limit), np.sqrt(np.maximum(2 * half_variance, 1e-24))
    chance = site.chance(distance, sd)
    margins = [
        distance - np.sqrt(2 * half_square),
        chance.log_odds - level.least_log_odds,
        glasses @ site.linear_limits.weights.T,
    ]
    return limit, np.column_stack(margins), chance.chance


def _fractions(site: Site, glasses: list[dict[str, float]]) -> Floats:
    """Glasses that name the same oxides as the first, as those of a table do, are read at once."""
    components, names = site.plant.components, list(glasses[0])
    fractions = np.zeros((len(glasses), site.columns.size))
    unread = np.ones(len(glasses), bool)
    glass_fractions(glasses[0], components, "glasses.0")  # its names then stand for the others'
    if len(alike := np.flatnonzero([list(glass) == names for glass in glasses])) > len(names):
        amounts = np.array([list(glasses[row].values()) for row in alike.tolist()])
        is_sound = np.abs(amounts.sum(axis=1) - 1) < SUM_TOLERANCE
        oxides = [spread(named_amounts({name: 1}, ""), components, "") for name in names]
        masses = amounts[is_sound] @ oxides
        fractions[alike[is_sound], : len(components)] = masses / masses.sum(axis=1, keepdims=True)
        unread[alike[is_sound]] = False
    for row in np.flatnonzero(unread).tolist():
        fractions[row, : len(components)] = glass_fractions(
            glasses[row], components, f"glasses.{row}"
        )
    return fractions
