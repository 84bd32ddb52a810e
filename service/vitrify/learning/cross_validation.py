"""Judging pairings on test rows that take no part in fitting, tuning or calibration."""

import math
from dataclasses import replace

import numpy as np

from vitrify.arrays import Integers
from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.surrogates.base import Learner, Sample
from vitrify.uncertainty.calibration import Judged
from vitrify.uncertainty.checking import MOST_COMPONENTS
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import DEFAULT_FOLDS, assign_folds, feasible_folds, in_blocks
from vitrify.uncertainty.method import IntervalMethod

LEAST_ROWS = 12
MOST_ROWS = 200_000
LEAST_OF_EACH_OUTCOME = 5
_LEAST_EXACT_SHARE, _LEAST_EXACT_LEFT = 0.2, 3
_LARGEST_VALUE = 1e30


def checked_sample(sample: Sample, classifies: bool) -> Sample:
    """`sample`, if a model can be trained on it. Outcomes become 1 for a pass and 0 for a fail."""
    rows, values = len(sample.values), sample.values
    if rows < LEAST_ROWS:
        raise InvalidInputError(f"training needs at least {LEAST_ROWS} rows, not {rows}", "data")
    if rows > MOST_ROWS or len(sample.components) > MOST_COMPONENTS:
        raise TooLargeError(
            f"training takes at most {MOST_ROWS:,} rows of {MOST_COMPONENTS} components", "data"
        )
    exact = rows if sample.bounds is None else int((sample.bounds == 0).sum())
    if exact < (needed := max(LEAST_ROWS, math.ceil(_LEAST_EXACT_SHARE * rows))):
        raise InvalidInputError(
            f"only {exact} of {rows} values are exact, and the rest are bounds (`<` or `>`); "
            f"training needs {needed} exact ones. Add some, or model the column as pass/fail",
            "data",
        )
    if classifies:
        values = np.where(np.isinf(values), values > 0, values)  # the log-odds of 0 and 1
        if not np.isin(values, (0, 1)).all():
            raise InvalidInputError("a pass/fail property is 1 for a pass, 0 for a fail", "data")
        passes = int(values.sum())
        if min(passes, rows - passes) < LEAST_OF_EACH_OUTCOME:
            raise InvalidInputError(
                f"a pass/fail model needs at least {LEAST_OF_EACH_OUTCOME} passes and as many "
                f"fails, not {passes} and {rows - passes}",
                "data",
            )
    sound = (np.abs(np.column_stack([sample.glasses, values])) < _LARGEST_VALUE).all(1)
    if not sound.all():
        raise InvalidInputError(
            f"row {sound.argmin() + 1} holds a number that is not finite, or is above 1e30", "data"
        )
    return replace(sample, values=values)


def folds_of(sample: Sample, learner: Learner, folds: int, seed: int) -> list[Integers]:
    """The test rows of each fold: the same for every regression family."""
    folds = feasible_folds(sample, folds)
    fold = assign_folds(sample, folds, seed, stratified=learner.classifies)
    return [np.flatnonzero(fold == index) for index in range(folds)]


def blocked_fits(learner: Learner, sample: Sample, seed: int, folds: int) -> Fits:
    """With the sample in blocks, and no more folds than it has blocks."""
    sample = in_blocks(sample, folds, seed, classifies=learner.classifies)
    fits = Fits(learner, sample, seed, feasible_folds(sample, folds))
    if sample.bounds is not None:
        left = min(np.count_nonzero(np.delete(sample.bounds, it) == 0) for it, _ in fits.splits)
        if left < _LEAST_EXACT_LEFT:
            raise InvalidInputError(
                f"once a {sample.held_out_by} is held out, only {left} exact values are left among "
                "the bounds. Add exact values from elsewhere, or give `--no-group`",
                "data",
            )
    return fits


def fits_without(sample: Sample, test: Integers, learner: Learner, seed: int) -> Fits:
    """The fits to the other rows alone, for any number of methods to share."""
    rest = sample.take(np.setdiff1d(np.arange(len(sample.values)), test))
    return blocked_fits(learner, rest, seed, DEFAULT_FOLDS)


def cross_validate(
    sample: Sample,
    learner: Learner,
    method: IntervalMethod,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
) -> Judged:
    """Train afresh without each fold, calibration included, and predict the fold."""
    method.check_pairing(learner)
    sample = blocked_fits(learner, checked_sample(sample, learner.classifies), seed, folds).sample
    parts = (
        (test, method.build(fits_without(sample, test, learner, seed)))
        for test in folds_of(sample, learner, folds, seed)
    )
    return Judged.of(sample, parts)
