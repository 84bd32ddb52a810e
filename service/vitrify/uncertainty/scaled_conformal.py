"""Conformal intervals whose width follows a variance: the default for every regression."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from vitrify.surrogates.combinations import blend, spread
from vitrify.surrogates.leverage import leverage_variance
from vitrify.surrogates.nearest_quadratic import quadratic_above
from vitrify.surrogates.noise import noise_shape
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import mean_square
from vitrify.uncertainty.calibration import USUAL_LEVEL
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor

_NORMAL_REACH = NormalMultiplier().at(USUAL_LEVEL)
_PLAINLY_WIDE = 0.93  # the share of held-out rows inside a 90% interval
_LEVERAGE_WEIGHTS = (1, 2, 4, 8, 16, 32, 64)
_MOST_LEVERAGE_HELD_OUT = 1.6  # times what a row would have if the folds were drawn at random
# A miss d needs d + z · sd of room, which z · sqrt(sd² + 2 d²) about gives.
_WEIGHT_OF_A_MISS = 2


class ScaledConformal(IntervalMethod):
    """mean ± q · sqrt(variance), where q is a quantile of cross-validated |error| / sqrt(variance).

    The variance is a Gaussian process's own. Another smooth model takes the interval of the default
    process, widened where the two disagree. Trees, ReLU networks and planes take a variance that
    grows with leverage. The final fit uses every row.
    """

    method: Literal["scaled_conformal"] = "scaled_conformal"
    """The interval method."""

    def fits_needed(self, fits: Fits) -> Iterator[Fits]:
        yield fits
        if not (fits.whole.noise or _suits_mip(fits)):
            yield fits.of_default_process

    def build(self, fits: Fits) -> Predictor:
        if fits.whole.noise:
            return _by_its_own_variance(fits)
        return _by_leverage(fits) if _suits_mip(fits) else _by_the_default_process(fits)


def _suits_mip(fits: Fits) -> bool:
    """That engine proves its bounds only on a quadratic variance. Folds follow the whole fit."""
    mean = (fits.source[0] if fits.source else fits).whole.mean
    return not mean.smooth or (isinstance(mean, Quadratic) and not mean.hessian.any())


def _by_its_own_variance(fits: Fits) -> Predictor:
    fit, held_out = fits.whole, fits.held_out
    assert fit.variance is not None
    scores = np.sort(np.abs(held_out.error) / np.sqrt(held_out.variance))
    # A few studies can be lucky, so they narrow only a posterior that is plainly wide.
    usual, plain = np.quantile(scores + 1e-100, [USUAL_LEVEL, _PLAINLY_WIDE])
    scores *= max(min(_NORMAL_REACH, plain) / usual, 1)
    return Predictor(fit.mean, fit.variance, ConformalMultiplier(scores), fit.noise)


def _by_the_default_process(fits: Fits) -> Predictor:
    """An optimiser seeks out where a model is more hopeful than the data allow. This sees where."""
    mean, default = fits.whole.mean, _by_its_own_variance(fits.of_default_process)
    miss = blend([spread([mean, default.mean], 0)], 2 * _WEIGHT_OF_A_MISS)  # a spread is d² / 2
    return replace(default, mean=mean, variance=blend([default.variance, miss], 1))


def _by_leverage(fits: Fits) -> Predictor:
    """s² (1 + w · leverage) with the likeliest w, times any pattern in the size of the errors."""
    errors, glasses = fits.held_out.error, fits.sample.glasses
    # A held-out study can lie far from the rest. If that distance excused its errors, none would be
    # left for the glasses near the data, which are those that the model serves.
    usual = fits.leverage(glasses) * fits.folds / (fits.folds - 1)
    leverage = np.minimum(fits.held_out.leverage, _MOST_LEVERAGE_HELD_OUT * usual)

    def level(weight: int) -> float:
        return mean_square(errors / np.sqrt(1 + weight * leverage))

    weight = min(_LEVERAGE_WEIGHTS, key=lambda w: np.log(level(w)) + np.log1p(w * leverage).mean())
    expected = level(weight) * (1 + weight * leverage)
    whitener = np.sqrt(level(weight) * weight) * fits.damped_whitener
    variance = leverage_variance(level(weight), whitener)
    if shape := noise_shape(fits.sample, errors / np.sqrt(expected), 0 * errors):
        variance = quadratic_above(variance, shape, glasses, fits.seed)
        expected *= shape.predict(glasses)
    scores = np.sort(np.abs(errors) / np.sqrt(expected))
    # Whatever the folds say, the interval that serves holds the model's own rows.
    mean = fits.whole.mean
    predicted = mean.predict(glasses)
    misses = np.abs(fits.sample.values - predicted) * fits.sample.tests(predicted)
    own = misses / np.sqrt(variance.predict(glasses))
    return Predictor(mean, variance, ConformalMultiplier(np.maximum(scores, np.sort(own))))
