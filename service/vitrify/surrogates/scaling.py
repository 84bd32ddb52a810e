"""The scales on which learners see their inputs and values."""

import numpy as np

from vitrify.arrays import Floats

# Less variation than this is rounding.
_LEAST_SPREAD = 1e-9


def input_scaling(glasses: Floats) -> tuple[Floats, Floats]:
    """A centre, and a factor for each component that is zero for a constant one.

    A component is divided by the geometric mean of its own standard deviation and the typical one.
    Its own alone would blow a trace oxide up to the importance of silica. The scaled components
    have a mean variance of one.
    """
    spread = glasses.std(0)
    varies = spread > _LEAST_SPREAD
    factor = np.zeros(len(spread))
    if varies.any():
        factor[varies] = 1 / np.sqrt(spread[varies] * spread[varies].mean())
    return glasses.mean(0), factor


def varying_count(factor: Floats) -> int:
    """How many components `input_scaling` found to vary, and at least one."""
    return max(int(np.count_nonzero(factor)), 1)


def value_scaling(values: Floats) -> tuple[float, float]:
    """The mean, and a positive standard deviation."""
    mean = float(values.mean())
    return mean, max(float(values.std()), _LEAST_SPREAD * (abs(mean) or 1))


def mean_square(errors: Floats) -> float:
    """The mean square, kept above zero so that it can serve as a variance."""
    return max(float(np.mean(errors**2)), 1e-24)
