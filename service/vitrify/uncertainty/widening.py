"""Whether an interval widens away from the data, where an optimiser tends to go."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.uncertainty.predictor import Predictor

_GLASSES = 256


def corner_glasses(lowest: Floats, highest: Floats, total: float = 1.0) -> Floats:
    """Seeded corners of a composition range: components are filled up in a random order."""
    order = np.random.default_rng(0).random((_GLASSES, len(lowest))).argsort(1)
    room = (highest - lowest)[order]
    added = np.clip(total - lowest.sum() - (room.cumsum(1) - room), 0, room)
    corners: Floats = lowest + np.take_along_axis(added, order.argsort(1), 1)
    return corners


def width_ratio(predictor: Predictor, glasses: Floats, lowest: Floats, highest: Floats) -> float:
    """The median width at corners of the range, over the median width at `glasses`."""
    corners = corner_glasses(lowest, highest, float(glasses.sum(1).mean()))
    near = glasses[:: max(len(glasses) // _GLASSES, 1)]
    far, close = (np.median(predictor.variance.predict(rows)) for rows in (corners, near))
    return float(np.sqrt(far / close))
