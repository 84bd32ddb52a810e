"""The least-squares prediction interval: equation 14 of Gunnell et al. (2022)."""

from typing import Literal

import numpy as np

from vitrify.surrogates.leverage import leverage_variance
from vitrify.surrogates.scaling import mean_square
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import FisherMultiplier
from vitrify.uncertainty.predictor import Predictor


class Delta(IntervalMethod):
    """mean ± t(n − p) · s · sqrt(1 + g' (G'G)⁻¹ g)

    For a fitted `pqm`, G holds all its terms and s is the residual standard error. For any other
    model G holds the fractions, and s is the cross-validated error: a flexible model's error on its
    own rows is far too small.
    """

    method: Literal["delta"] = "delta"
    """The interval method."""

    def build(self, fits: Fits) -> Predictor:
        variance, parameters = fits.whole.variance, fits.whole.parameters
        if variance is None or parameters is None:
            noise = mean_square(fits.held_out.error)
            variance = leverage_variance(noise, np.sqrt(noise) * fits.whitener)
            parameters = len(fits.whitener)
        freedom = max(len(fits.sample.values) - parameters, 1)
        return Predictor(fits.whole.mean, variance, FisherMultiplier(1, freedom))
