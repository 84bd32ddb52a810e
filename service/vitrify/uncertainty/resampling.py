"""An ensemble whose members start from different random weights."""

from typing import Literal

from pydantic import Field

from vitrify.surrogates.base import Learner
from vitrify.uncertainty.ensemble import EnsembleMethod, member_seeds
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.predictor import Predictor


class Resampling(EnsembleMethod):
    """Each member is fitted to every row, with a seed of its own."""

    method: Literal["resampling"] = "resampling"
    """The interval method."""
    members: int = Field(20, ge=2, le=50, strict=True)
    """How many models."""

    def refusal(self, learner: Learner) -> str | None:
        if learner.family == "mlp" and learner.smooth:
            return None
        return super().refusal(learner) or (
            "every fit to the same rows gives the same model, so there is no spread; "
            "use `bootstrap`"
        )

    def build(self, fits: Fits) -> Predictor:
        seeds = member_seeds(fits.seed, self.members)
        return self.combine([fits.learner.fit(fits.fitted_rows, it).mean for it in seeds], fits)
