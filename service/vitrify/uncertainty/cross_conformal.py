"""Conformal intervals of one width, with no rows set aside."""

from typing import Literal

import numpy as np

from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor


class CrossConformal(IntervalMethod):
    """mean ± a quantile of the cross-validated errors. The final fit uses every row."""

    method: Literal["cross_conformal"] = "cross_conformal"
    """The interval method."""

    def build(self, fits: Fits) -> Predictor:
        scores = np.sort(np.abs(fits.held_out.error))
        flat = Quadratic.flat(1, len(fits.sample.components))
        return Predictor(fits.whole.mean, flat, ConformalMultiplier(scores))
