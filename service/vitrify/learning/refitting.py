"""Judging an estimator that saw the table by copies of it, as far as it agrees with them.

A copy learns the table's scale and units, whatever the original was fitted to. So the original,
which will serve, is set against a copy that was fitted to every row.
"""

from dataclasses import replace

import numpy as np

from vitrify.errors import InvalidInputError
from vitrify.learning.misfit import describe_misfit
from vitrify.learning.mistakes import errors_of, likely_mistake, squared_error
from vitrify.surrogates.base import Fit, Surrogate
from vitrify.surrogates.combinations import Blend
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.property_model import Scale

# The original's mean squared error less the copy's, over the held-out one.
_EXCESS_OF_A_SEED = 0.1
_EXCESS_OF_A_PART = 0.5  # as of a model that memorises, and saw half the rows
_MOST_EXCESS = 3
_LEAST_PART = 0.25
_PLAIN_SKILL = 1.5  # the values' variance, over the mean squared error


def understates_errors(fits: Fits, refitted: Surrogate, scale: Scale) -> bool:
    """Whether the folds of `fits` flatter its whole fit. Refuses one that is not of this table."""
    sample, original = fits.sample, fits.whole.mean
    predictions = [it.predict(sample.glasses) for it in (original, refitted)]
    if np.allclose(predictions[0], predictions[1]):
        return False
    predictions.append(fits.held_out.mean)
    own, of_copy, held_out = (squared_error(it, sample, scale) for it in predictions)
    # One that saw only a part of the table is still good on that part.
    own_best, copy_best, held_out_best = (
        np.quantile(np.abs(errors_of(it, sample, scale)), _LEAST_PART) for it in predictions
    )
    excess = (own - of_copy) / held_out
    if excess > _EXCESS_OF_A_SEED:
        mistake = likely_mistake(original, sample, scale, held_out)
        is_far_worse = excess > _MOST_EXCESS and own_best > held_out_best
        has_lost_its_skill = own > sample.values.var() > _PLAIN_SKILL * held_out
        if mistake or is_far_worse or has_lost_its_skill:
            misfit = describe_misfit(original, sample, scale, mistake)
            raise InvalidInputError(f"it does not predict its own table: {misfit}", "estimator")
    allowed = _EXCESS_OF_A_SEED if own_best > 2 * copy_best + 1e-9 else _EXCESS_OF_A_PART
    # Log-odds are rescaled by a slope from the folds, which must suit the original's.
    return scale == "logit" or own > held_out or excess > allowed


def moved_to(original: Surrogate, copy: Fit, refitted: Surrogate) -> Fit:
    """A fold's copy, which also makes the errors that only the original makes."""
    return replace(copy, mean=Blend((copy.mean, original, refitted), np.array([1.0, 1, -1]), 0))
