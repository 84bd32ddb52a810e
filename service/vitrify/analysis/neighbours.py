"""The training glasses that are most like a given one, and what was measured on them."""

from typing import Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.site import Site
from vitrify.spec import Spec
from vitrify.uncertainty.property_model import PropertyModel, from_modelled

NEAREST = 3
_SIGNS: tuple[Literal["<", ">"] | None, ...] = (None, ">", "<")


class TrainingGlass(Spec):
    """A row that a model was trained on."""

    source: str | None
    """Its dataset and line, or the id of its measurement. Null if the model does not say."""
    distance: float
    """From the recipe's glass, in radii of the model's region."""
    glass: dict[str, float]
    """Mass fractions."""
    measured: float
    """In `unit`; 1 for a pass and 0 for a fail."""
    bound: Literal["<", ">"] | None
    """If the value is known only to lie below or above `measured`."""
    unit: str


def nearest_training_glasses(site: Site, glass: Floats) -> dict[str, list[TrainingGlass]]:
    """For each property, the nearest first."""
    return {
        name: _nearest(served.model, glass @ lumping)
        for (name, served), lumping in zip(site.models.items(), site.lumpings, strict=True)
    }


def _nearest(model: PropertyModel, glass: Floats) -> list[TrainingGlass]:
    if (region := model.region) is None:
        return []
    distances, sources = region.distances(glass), region.sources.split("\n")
    measured = (
        region.values if model.scale == "logit" else from_modelled(region.values, model.scale)
    )
    return [
        TrainingGlass(
            source=sources[row] or None,
            distance=float(distances[row]),
            glass=dict(zip(model.components, region.glasses[row].tolist(), strict=True)),
            measured=float(f"{measured[row]:.12g}"),  # as it was, not as a logarithm gives it back
            bound=_SIGNS[0 if region.bounds is None else region.bounds[row]],
            unit=model.unit,
        )
        for row in np.argsort(distances, kind="stable")[:NEAREST].tolist()
    ]
