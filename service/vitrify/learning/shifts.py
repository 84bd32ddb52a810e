"""Steps in the level of a property over time, so that older rows can be brought up to date."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.learning.drift import TOLERATED_BIAS_SD

LEAST_RUN = 5
_CONVINCING = 4.0  # standard errors, for the best of all the places where a step could be
_USUAL_BIAS_SD = 0.25


class Levels(NamedTuple):
    """What to add to each label to put it on today's level, on the modelling scale."""

    base_offset: float
    """For the rows that came before any measurement."""
    offsets: Floats
    """For each measurement."""
    starts: list[int]
    """The first measurement after each step."""


def find_levels(errors: Floats, sd: Floats) -> Levels:
    """From the errors, oldest first, of a model that was fitted to the base rows alone."""
    if len(errors) < LEAST_RUN:
        return Levels(0.0, np.zeros(len(errors)), [])
    weights = sd**-2.0
    typical_sd = float(weights.mean() ** -0.5)
    errors, weights = errors / typical_sd, weights / weights.mean()
    starts = _steps(errors, weights, 0, len(errors))
    edges = [0, *starts, len(errors)]
    levels = np.array([np.average(errors[a:b], weights=weights[a:b]) for a, b in pairwise(edges)])

    first_weight, base_level = weights[: edges[1]].sum(), 0.0
    if abs(levels[0]) > TOLERATED_BIAS_SD + 2 / np.sqrt(first_weight):
        starts = [0, *starts]
    elif starts:
        # The first run shows the model's own bias at such glasses, which is no part of a step.
        base_level = levels[0] = levels[0] / (1 + 1 / (first_weight * _USUAL_BIAS_SD**2))
    else:
        base_level = levels[0]
    offsets = np.repeat(levels[-1] - levels, np.diff(edges))
    return Levels(float(levels[-1] - base_level) * typical_sd, offsets * typical_sd, starts)


def _steps(errors: Floats, weights: Floats, start: int, end: int) -> list[int]:
    """Binary segmentation, for steps that are both certain and more than the tolerated bias."""
    if end - start < 2 * LEAST_RUN:
        return []
    weight, total = np.cumsum(weights[start:end]), np.cumsum((weights * errors)[start:end])
    cuts = np.arange(LEAST_RUN, end - start - LEAST_RUN + 1)
    before, after = weight[cuts - 1], weight[-1] - weight[cuts - 1]
    step = np.abs((total[-1] - total[cuts - 1]) / after - total[cuts - 1] / before)
    # Differences of neighbours give the scatter, whatever the steps.
    scatter = max(float(np.std(np.diff(errors) / np.sqrt(1 / weights[1:] + 1 / weights[:-1]))), 1)
    doubt = scatter * np.sqrt(1 / before + 1 / after)
    best = int((step / doubt).argmax())
    if step[best] < max(_CONVINCING * doubt[best], TOLERATED_BIAS_SD + 2 * doubt[best]):
        return []
    cut = start + int(cuts[best])
    return [*_steps(errors, weights, start, cut), cut, *_steps(errors, weights, cut, end)]
