"""An ensemble whose members see different rows."""

from typing import Literal

import numpy as np
from pydantic import Field

from vitrify.surrogates.base import Learner
from vitrify.uncertainty.ensemble import EnsembleMethod, member_seeds
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import inseparable_sets
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.stated import published_by


class Bootstrap(EnsembleMethod):
    """Each member is fitted to glasses, or groups, drawn with replacement.

    A row drawn twice is used once: exact copies would persuade a model that there is no noise.
    """

    method: Literal["bootstrap"] = "bootstrap"
    """The interval method."""
    members: int | None = Field(None, ge=2, le=50, strict=True)
    """How many models. Left out, 5 for `gpr` and 20 for the other families."""

    def refusal(self, learner: Learner) -> str | None:
        if published_by(learner) or learner.family == "imported":
            return "the model is given, not fitted here, so it has no ensemble; use `delta`"
        return super().refusal(learner)

    def build(self, fits: Fits) -> Predictor:
        sets = inseparable_sets(fits.sample)
        count = int(sets.max()) + 1
        size = self.members or (5 if fits.learner.family == "gpr" else 20)
        members = []
        for seed in member_seeds(fits.seed, size):
            drawn = np.isin(sets, np.random.default_rng(seed).integers(count, size=count))
            rows = fits.fitted_rows.take(np.flatnonzero(drawn))
            members.append(fits.learner.fit(rows, seed).mean)
        return self.combine(members, fits)
