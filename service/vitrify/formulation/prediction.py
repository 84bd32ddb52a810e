"""The properties of glasses whose composition is given."""

from itertools import compress

import numpy as np
from pydantic import Field

from vitrify.chemistry.components import glass_fractions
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
    """Whether the glass lies inside the composition range that the models were trained on."""
    out_of_range: list[str]
    """The bounds of that range that it breaks."""


class Predictions(Sourced):
    """A prediction for each glass, in order."""

    predictions: list[Prediction]
    confidence: float


def predict(site: Site, request: PredictRequest) -> Predictions:
    level, components = site.level(request.confidence), site.plant.components
    glasses = np.zeros((len(request.glasses), site.columns.size))
    for row, glass in enumerate(request.glasses):
        glasses[row, : len(components)] = glass_fractions(glass, components, f"glasses.{row}")
    mean, variance = site.predict(glasses)
    half_width = level.model * np.sqrt(variance)
    limits, linear = site.property_limits, site.linear_limits
    limit, _ = limits.at(glasses[:, None])
    reached = limits.sign * (mean[:, limits.property] - limit) <= half_width[:, limits.property]
    is_range = np.array([name.startswith(f"{RANGE}.") for name in linear.names], bool)
    outside = (glasses @ linear.weights.T < -1e-9) & is_range
    figures = property_figures(site, mean, half_width, np.zeros_like(mean), limit, level)
    predictions = [
        {
            "properties": describe_properties(site, own, tuple(compress(limits.names, binding))),
            "in_range": not any(broken),
            "out_of_range": list(compress(linear.names, broken)),
        }
        for own, binding, broken in zip(figures, reached.tolist(), outside.tolist(), strict=True)
    ]
    own_fields = {"predictions": predictions, "confidence": level.confidence}
    return Predictions.model_validate(describe_source(site) | own_fields)
