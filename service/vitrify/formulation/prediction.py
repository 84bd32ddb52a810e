"""The properties of glasses whose composition is given."""

from itertools import compress

import numpy as np
from pydantic import Field

from vitrify.arrays import Flags, Floats
from vitrify.chemistry.components import SUM_TOLERANCE, glass_fractions, named_amounts, spread
from vitrify.formulation.figures import property_figures
from vitrify.formulation.limits import RANGE
from vitrify.formulation.plant import Confidence
from vitrify.formulation.recipe import PropertyResult, Sourced, describe_properties, describe_source
from vitrify.formulation.site import Site
from vitrify.spec import Name, NonNegative, Spec

MOST_GLASSES = 10_000


class PredictRequest(Spec):
    """Glasses to predict."""

    glasses: list[dict[str, NonNegative]] = Field(min_length=1, max_length=MOST_GLASSES)
    """Mass fractions of oxides, which sum to 1 within 2%."""
    plant: Name | None = None
    """The plant whose models and limits apply. If left out, the default plant."""
    confidence: Confidence | None = None
    """The level of the intervals. It may not be below the plant's."""


class Prediction(Spec):
    """One glass."""

    properties: dict[str, PropertyResult]
    """Here `binding` means that the interval reaches or passes a limit."""
    in_range: bool
    """Whether the glass lies inside the range and the region of the models' training glasses."""
    out_of_range: list[str]
    """The bounds of that range that it breaks."""
    unusualness: float | None = None
    """0 at the centre of the training glasses, and 1 at the edge of their region. Null if no model
    has a region."""


class Predictions(Sourced):
    """A prediction for each glass, in order."""

    predictions: list[Prediction]
    confidence: float


def predict(site: Site, request: PredictRequest) -> Predictions:
    return Predictions.model_validate(describe_predictions(site, request))


def describe_predictions(site: Site, request: PredictRequest) -> dict[str, object]:
    """The fields of `Predictions`. Thousands of them cost far less to write than to validate."""
    level, glasses = site.level(request.confidence), _fractions(site, request.glasses)
    mean, variance = site.predict(glasses)
    half_width = level.model * np.sqrt(variance)
    limits, linear = site.property_limits, site.linear_limits
    limit, _ = limits.at(glasses[:, None])
    reached = limits.sign * (mean[:, limits.property] - limit) <= half_width[:, limits.property]
    is_range = np.array([name.startswith(f"{RANGE}.") for name in linear.names], bool)
    unusualness, names = site.unusualness(glasses), (*site.regions, *linear.names)
    outside = np.hstack([unusualness > 1 + 1e-9, (glasses @ linear.weights.T < -1e-9) & is_range])
    inside: Flags = np.logical_not(outside.any(axis=1))
    furthest = unusualness.max(axis=1).tolist() if site.regions else [None] * len(glasses)
    figures = property_figures(site, mean, half_width, np.zeros_like(mean), limit, level)
    predictions = [
        {
            "properties": describe_properties(site, own, tuple(compress(limits.names, binding))),
            "in_range": is_inside,
            "out_of_range": [] if is_inside else list(compress(names, broken.tolist())),
            "unusualness": far,
        }
        for own, binding, is_inside, broken, far in zip(
            figures,
            reached.tolist(),
            inside.tolist(),
            outside,
            furthest,
            strict=True,
        )
    ]
    return describe_source(site) | {"predictions": predictions, "confidence": level.confidence}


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
