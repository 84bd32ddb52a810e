"""Conformal intervals whose width follows a variance: the default for every regression."""

from typing import Literal

import numpy as np

from vitrify.surrogates.leverage import leverage_variance
from vitrify.surrogates.scaling import mean_square
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor

_LEVERAGE_WEIGHTS = (1, 2, 4, 8, 16, 32, 64)


class ScaledConformal(IntervalMethod):
    """mean ± q · sqrt(variance), where q is a quantile of cross-validated |error| / sqrt(variance).

    The variance is the fit's own. For a family without one it is s² (1 + w · leverage), with the
    weight w that makes the held-out errors most likely. The final fit uses every row.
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
        scores = np.sort(np.abs(held_out.error) / np.sqrt(expected))
        return Predictor(fits.whole.mean, variance, ConformalMultiplier(scores))
