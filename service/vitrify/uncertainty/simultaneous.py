"""The Working-Hotelling band: equation 13 of Gunnell et al. (2022)."""

from dataclasses import replace
from typing import Literal

from vitrify.surrogates.base import Learner
from vitrify.surrogates.leverage import Leverage
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import FisherMultiplier
from vitrify.uncertainty.predictor import Predictor


class Simultaneous(IntervalMethod):
    """mean ± s · sqrt(p F(p, n − p)) · sqrt(g' (G'G)⁻¹ g)

    It encloses the true mean of every glass at once, but leaves out the noise of a measurement.
    """

    method: Literal["simultaneous"] = "simultaneous"
    """The interval method."""

    def refusal(self, learner: Learner) -> str | None:
        if isinstance(learner, PartialQuadraticMixture) and not learner.published:
            return None
        return super().refusal(learner) or (
            "the band holds only for coefficients fitted here by least squares; use `delta`"
        )

    def build(self, fits: Fits) -> Predictor:
        fit = fits.whole
        assert isinstance(fit.variance, Quadratic | Leverage) and fit.parameters is not None
        # The constant is the noise. A trace of it stays, to keep the variance positive.
        variance = replace(fit.variance, constant=1e-12 * fit.variance.constant)
        freedom = len(fits.sample.values) - fit.parameters
        return Predictor(fit.mean, variance, FisherMultiplier(fit.parameters, freedom))
