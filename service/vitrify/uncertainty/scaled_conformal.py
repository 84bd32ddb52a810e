"""Conformal intervals whose width follows a variance: the default for every regression."""

from typing import Literal

import numpy as np

from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.combinations import Scaled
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


class ScaledConformal(IntervalMethod):
    """mean ± q · sqrt(variance), where q is a quantile of cross-validated |error| / sqrt(variance).

    The variance is the fit's own. For a family without one it is s² (1 + w · leverage), with the
    weight w that makes the held-out errors most likely. Unless the fit has learnt its own noise,
    the variance is then scaled to follow the errors' size. The final fit uses every row.
    """

    method: Literal["scaled_conformal"] = "scaled_conformal"
    """The interval method."""

    def build(self, fits: Fits) -> Predictor:
        held_out, variance = fits.held_out, fits.whole.variance
        expected = held_out.variance
        if variance is None or np.isnan(expected).any():

            def noise(weight: int) -> float:
                return mean_square(held_out.error / np.sqrt(1 + weight * held_out.leverage))

            weight = min(
                _LEVERAGE_WEIGHTS,
                key=lambda w: np.log(noise(w)) + np.log1p(w * held_out.leverage).mean(),
            )
            expected = noise(weight) * (1 + weight * held_out.leverage)
            whitener = np.sqrt(noise(weight) * weight) * fits.whitener
            variance = leverage_variance(noise(weight), whitener)
        errors, glasses = held_out.error / np.sqrt(expected), fits.sample.glasses
        if fits.whole.noise is None and (shape := noise_shape(fits.sample, errors, 0 * errors)):
            variance, errors = Scaled((variance, shape)), errors / np.sqrt(shape.predict(glasses))
            if _suits_mip(fits.whole.mean):  # it proves its bounds only on a quadratic variance
                variance = quadratic_above(variance, glasses, fits.seed)
        scores = np.sort(np.abs(errors))
        if fits.whole.noise:
            # A few studies can be lucky, so they narrow only a posterior that is plainly wide.
            usual, plain = np.quantile(scores + 1e-100, [USUAL_LEVEL, _PLAINLY_WIDE])
            scores *= max(min(_NORMAL_REACH, plain) / usual, 1)
        return Predictor(fits.whole.mean, variance, ConformalMultiplier(scores), fits.whole.noise)


def _suits_mip(mean: Surrogate) -> bool:
    return not mean.smooth or (isinstance(mean, Quadratic) and not mean.hessian.any())
