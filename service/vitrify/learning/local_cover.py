"""Whether a model's intervals held on the rows that are most like a plant's recipes."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.learning.recalibration import widening_of
from vitrify.learning.shortfall import falls_short
from vitrify.uncertainty.calibration import USUAL_LEVEL
from vitrify.uncertainty.property_model import PropertyModel

_NEAR_SHARE, _LEAST_NEAR = 0.25, 20
# Rows of one study miss together, so a shortfall must be large as well as significant.
_PLAINLY_SHORT = 0.8


def uneven_cover(model: PropertyModel, recipes: Floats) -> str | None:
    """What is wrong near these glasses, which have the model's components.

    Rows are near in the whole composition, or in one oxide: noise often follows just one.
    """
    region = model.region
    if region is None or region.scores is None or not len(recipes):
        return None
    judged = slice(None) if region.bounds is None else (region.bounds == 0) | (region.scores > 0)
    held = region.scores[judged] <= widening_of(model)
    if not len(held):
        return None
    count = max(round(_NEAR_SHARE * len(held)), _LEAST_NEAR)
    distances = {"composition": np.min([region.distances(it)[judged] for it in recipes], axis=0)}
    glasses = region.glasses[judged]
    for name, own, wanted in zip(model.components, glasses.T, recipes.T, strict=True):
        if np.ptp(own):
            distances[name] = np.abs(own[:, None] - wanted).min(axis=1)
    # Rows that tie are all taken, since the order of a table follows its studies.
    near = {name: held[own <= np.sort(own)[:count][-1]] for name, own in distances.items()}
    short = [
        (rows.mean(), name)
        for name, rows in near.items()
        if rows.mean() < _PLAINLY_SHORT
        and falls_short(int(rows.sum()), len(rows), USUAL_LEVEL, len(near))
    ]
    if not short:
        return None
    cover, name = min(short)
    return (
        f"its 90% intervals held only {cover:.0%} of the {len(near[name])} held-out rows that are "
        f"nearest in {name} to the recipes, against {held.mean():.0%} of all rows"
    )
