"""The calibrated probability that a glass passes a test."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vitrify.spec import NonNegative
from vitrify.surrogates.base import Learner, Surrogate
from vitrify.surrogates.combinations import blend
from vitrify.surrogates.logistic import laplace
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor

_PRIOR_SD = 10.0  # of Platt's slope and intercept
_LEAST_SLOPE = 1e-3


class Probability(IntervalMethod):
    """Log-odds a · f(g) + b, with a and b fitted to the cross-validated f (Platt scaling)."""

    method: Literal["probability"] = "probability"
    """The interval method."""
    widening: Annotated[NonNegative, Field(le=10)] | None = None
    """The interval is ± widening · z posterior standard deviations of the log-odds, so that a limit
    on the probability asks for more where data are few. Left out, it is found from the folds."""

    def refusal(self, learner: Learner) -> str | None:
        if learner.classifies:
            return None
        return "a regression gives no chance of passing; use `scaled_conformal`"

    def build(self, fits: Fits) -> Predictor:
        passed, odds = fits.sample.values > 0, fits.held_out.mean
        # Platt's targets stop short of 0 and 1, so that separable outcomes give no certainty.
        targets = np.where(passed, 1 - 1 / (passed.sum() + 2), 1 / ((~passed).sum() + 2))
        features = _PRIOR_SD * np.column_stack([odds, np.ones(len(odds))])
        slope, intercept = _PRIOR_SD * laplace(features, targets)[0]
        if slope < _LEAST_SLOPE:  # the model knows nothing: fall back on the pass rate
            slope, intercept = _LEAST_SLOPE, np.log(targets.sum() / (1 - targets).sum())
        fit = fits.whole
        mean = blend([fit.mean], slope, intercept)
        size = len(fits.sample.components)
        if fit.variance is None or self.widening == 0:
            return Predictor(mean, Quadratic.flat(1, size), NormalMultiplier(0.0))
        multiplier = NormalMultiplier(self.widening or _widening(fits, fit.variance))
        return Predictor(mean, blend([fit.variance], slope**2), multiplier, Quadratic.flat(0, size))


def _widening(fits: Fits, variance: Surrogate) -> float:
    """sqrt(1 + jackknife variance / posterior variance), near the boundary of passes and fails.

    The posterior takes the fitted hyperparameters for the true ones. Each fold fits them anew, so
    the jackknife over the folds shows how far other data would have moved the log-odds. The two
    variances overlap, and so their sum errs on the safe side.
    """
    glasses = fits.sample.glasses
    closeness = 1 / np.cosh(fits.whole.mean.predict(glasses).clip(-50, 50) / 2) ** 2
    excess = np.average(fits.unsteadiness / variance.predict(glasses), weights=closeness)
    return float((1 + excess) ** 0.5)
