"""Rows that give only a bound, such as `<0.01` or `>100`, under normal errors (Tobit's model).

A prediction m with variance v lies z standard deviations beyond a bound. Given that the value does,

    its mean moves on by λ sqrt(v), where λ = φ(z) / Φ(z)
    its variance loses the share δ = λ (λ + z)
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.scaling import mean_square, value_scaling

LeftOut = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From values and each one's further variance, to their leave-one-out errors and variances."""

_SWEEPS, _DAMPING = 10, 0.6
_LEAST_SHARE = 1e-4  # keeps a stand-in's variance within reach of a Cholesky factor
_IGNORED = 100  # times the values' variance


def completed(sample: Sample, fit: Fit) -> Sample:
    """With each bound replaced by the value that `fit` expects beyond it."""
    assert sample.bounds is not None and fit.variance is not None
    rows = np.flatnonzero(sample.bounds)
    mean, variance = (it.predict(sample.glasses[rows]) for it in (fit.mean, fit.variance))
    step, lost = _beyond(sample.values[rows] - mean, variance, sample.bounds[rows])
    values, doubts = sample.values.copy(), np.zeros(len(sample.values))
    values[rows], doubts[rows] = mean + step, (1 - lost) * variance
    return replace(sample, values=values, bounds=None, doubts=doubts)


def without_weight(values: Floats, bounds: Integers) -> Floats:
    """A further variance for each row, under which the bounds count for next to nothing."""
    return np.where(bounds, _IGNORED * value_scaling(values)[1] ** 2, 0.0)


def stand_ins(values: Floats, bounds: Integers, left_out: LeftOut) -> tuple[Floats, Floats]:
    """Values, and a further variance for each, that tell a Gaussian process what the bounds do.

    This is expectation propagation. A bound that the other rows already imply gets a huge variance,
    so the posterior stays as wide there as it should.
    """
    rows = np.flatnonzero(bounds)
    standing, further = values.copy(), without_weight(values, bounds)
    for _ in range(_SWEEPS):
        errors, variances = (own[rows] for own in left_out(standing, further))
        mean = standing[rows] - errors
        variance = np.maximum(variances - further[rows], 1e-12 * variances)
        step, lost = _beyond(values[rows] - mean, variance, bounds[rows])
        # All rows move at once, and undamped they would overshoot together.
        old, new = (1 - _DAMPING) / further[rows], _DAMPING * lost / ((1 - lost) * variance)
        standing[rows] = (old * standing[rows] + new * (mean + step / lost)) / (old + new)
        further[rows] = 1 / (old + new)
    return standing, further


def likely_errors(sample: Sample, mean: Floats, variance: Floats, seed: int) -> Floats:
    """The errors of held-out predictions, for sizing an interval. A bound's is drawn beyond it.

    The draws are normal, with the multiple of `variance` that makes all the rows likeliest. Their
    expected values would scatter too little, and so would the exact rows alone.
    """
    errors = sample.values - mean
    if sample.bounds is None or not sample.bounds.any():
        return errors
    from scipy.optimize import minimize_scalar
    from scipy.special import log_ndtr, ndtri_exp

    is_bound, sd = sample.bounds != 0, np.sqrt(variance)
    side, scores = sample.bounds[is_bound], errors / sd
    exact, room = scores[~is_bound], -side * scores[is_bound]

    def cost(log_size: float) -> float:
        size = np.exp(log_size)
        of_exact = len(exact) * log_size + exact @ exact / size**2 / 2
        return float(of_exact - log_ndtr(room / size).sum())

    guess = np.log(mean_square(exact if len(exact) else scores)) / 2
    size = np.exp(minimize_scalar(cost, bounds=(guess - 1, guess + 3)).x)
    chances = (np.random.default_rng(seed).permutation(len(room)) + 0.5) / len(room)
    drawn = ndtri_exp(np.log(chances) + log_ndtr(room / size))
    errors[is_bound] = -side * size * sd[is_bound] * drawn
    return errors


def _beyond(to_bound: Floats, variance: Floats, side: Integers) -> tuple[Floats, Floats]:
    """How far the mean moves, and δ."""
    from scipy.special import erfcx

    sd = np.sqrt(variance)
    z = np.minimum(-side * to_bound / sd, 30)
    ratio = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
    return side * sd * ratio, np.clip(ratio * (ratio + z), _LEAST_SHARE, 1 - _LEAST_SHARE)
