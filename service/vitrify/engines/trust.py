"""How far an engine may move on a local model."""

import numpy as np

from vitrify.arrays import Floats


def next_radius(radius: Floats, step: Floats, last_step: Floats) -> Floats:
    """Halve the reach of a search that swings to and fro; double it for one that is held back."""
    length = np.abs(step).max(axis=1)
    swings = np.vecdot(step, last_step) < -0.5 * np.vecdot(last_step, last_step)
    following: Floats = np.where(swings, length / 2, np.maximum(radius, 2 * length))
    return following
