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
    """The root mean square width at corners of the range, over that at `glasses`.

    Noise that varies with composition is held level: it says nothing of distance from the data.
    """
    corners = corner_glasses(lowest, highest, float(glasses.sum(1).mean()))
    near, variance = glasses[:: max(len(glasses) // _GLASSES, 1)], predictor.variance
    far, close = (variance.predict(rows).mean() for rows in (corners, near))
    if noise := predictor.noise:
        far += noise.predict(near).mean() - noise.predict(corners).mean()
    return float(np.sqrt(far / close))
