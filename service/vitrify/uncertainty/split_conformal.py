"""Conformal intervals of one width, from rows that are set aside."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vitrify.errors import InvalidInputError
from vitrify.spec import Number
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import inseparable_sets
from vitrify.uncertainty.method import IntervalMethod
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor


class SplitConformal(IntervalMethod):
    """mean ± a quantile of the errors on calibration rows, which the model never sees."""

    method: Literal["split_conformal"] = "split_conformal"
    """The interval method."""
    calibration_share: Annotated[Number, Field(ge=0.05, le=0.5)] = 0.2
    """The share of glasses, or of groups, that is set aside."""

    def fits_needed(self, fits: Fits) -> Iterator[Fits]:
        if fits.sample.bounds is not None:
            yield fits

    def build(self, fits: Fits) -> Predictor:
        sets = inseparable_sets(fits.sample)
        count = int(sets.max()) + 1
        if count < 2:
            raise InvalidInputError("all rows are of one group, so none can be set aside", "data")
        rank = np.random.default_rng(fits.seed).permutation(count)
        aside = rank[sets] < max(round(self.calibration_share * count), 1)
        mean = Fits(fits.learner, fits.sample.take(np.flatnonzero(~aside)), fits.seed).whole.mean
        errors = fits.likely_values()[aside] - mean.predict(fits.sample.glasses[aside])
        flat = Quadratic.flat(1, len(fits.sample.components))
        return Predictor(mean, flat, ConformalMultiplier(np.sort(np.abs(errors))))
