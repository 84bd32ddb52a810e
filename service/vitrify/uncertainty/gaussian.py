"""A Gaussian process's own interval."""

from typing import Literal

from vitrify.surrogates.base import Learner
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor


class Gaussian(IntervalMethod):
    """mean ± z · sqrt(posterior variance + noise), with no calibration."""

    method: Literal["gaussian"] = "gaussian"
    """The interval method."""

    def refusal(self, learner: Learner) -> str | None:
        if learner.family == "gpr":
            return None
        return super().refusal(learner) or (
            "only `gpr` has a posterior variance of its own; use `scaled_conformal`"
        )

    def build(self, fits: Fits) -> Predictor:
        assert fits.whole.variance is not None
        return Predictor(fits.whole.mean, fits.whole.variance, NormalMultiplier(), fits.whole.noise)
