"""The fits of one learner to one sample, each made once, however many interval methods ask."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.censoring import completed, likely_errors
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.leverage import design_whitener
from vitrify.surrogates.scaling import input_scaling
from vitrify.uncertainty.folds import DEFAULT_FOLDS, assign_folds, in_blocks

# One fit to more rows than this may hold a few hundred megabytes.
_MANY_ROWS, _MOST_LARGE_FITS = 2000, 3

_Result = TypeVar("_Result")


class _Once(Generic[_Result]):
    """`cached_property` without the lock that all instances share before Python 3.12."""

    def __init__(self, make: Callable[["Fits"], _Result]) -> None:
        self._make = make

    def __get__(self, fits: "Fits", owner: type) -> _Result:
        made = fits.__dict__[self._make.__name__] = self._make(fits)
        return made


class HeldOut(NamedTuple):
    """For each row of a sample, what a fit that had not seen the row said of it."""

    mean: Floats
    error: Floats
    """For a row that is a bound, one that is drawn beyond it."""
    variance: Floats
    """The fit's own, or NaN if it has none."""
    leverage: Floats
    """By the `damped_whitener` of the glasses that the fit had seen."""


@dataclass(frozen=True, eq=False)
class Fits:
    """A learner's fit to a whole sample, and to the sample less each fold."""

    learner: Learner
    sample: Sample
    seed: int
    folds: int = DEFAULT_FOLDS
    source: "tuple[Fits, Integers] | None" = None
    """If these are one fold's training rows: the fits of the larger sample, and the rows."""

    @_Once
    def whole(self) -> Fit:
        """Always from scratch: a warm start would carry a fold's test rows into its fit."""
        return self.learner.fit(self.fitted_rows, self.seed)

    @_Once
    def fitted_rows(self) -> Sample:
        """The sample as the learner takes it.

        The default process fills in bounds: a flexible model would only confirm its own guesses.
        """
        if not self._fills_bounds:
            return self.sample
        return completed(self.sample, self.of_default_process.whole)

    def likely_values(self) -> Floats:
        """For calibration: the values, with a held-out draw beyond each bound.

        A learner's errors at the exact rows hide how it fails beyond the bounds, so whichever model
        fills them in also draws them.
        """
        if self.sample.bounds is None:
            return self.sample.values
        held_out = (self.of_default_process if self._fills_bounds else self).held_out
        return np.where(self.sample.bounds, held_out.mean + held_out.error, self.sample.values)

    @property
    def _fills_bounds(self) -> bool:
        return self.sample.bounds is not None and not self.learner.takes_bounds

    @_Once
    def whitener(self) -> Floats:
        """W such that |W g|² is the leverage of a glass g."""
        return design_whitener(self.sample.glasses)

    @_Once
    def damped_whitener(self) -> Floats:
        """As of a ridge regression, so that oxides which hardly varied give no leverage of 10⁶."""
        factor = input_scaling(self.sample.glasses)[1]
        prior = np.diag(np.divide(1, factor, out=np.zeros(len(factor)), where=factor > 0))
        return design_whitener(np.vstack([self.sample.glasses, prior]))

    def leverage(self, glasses: Floats) -> Floats:
        leverage: Floats = np.square(glasses @ self.damped_whitener.T).sum(1)
        return leverage

    @_Once
    def splits(self) -> list[tuple[Integers, "Fits"]]:
        """For each fold, its rows and the fits to all the others."""
        fold = assign_folds(self.sample, self.folds, self.seed, stratified=self.learner.classifies)
        rows = [(np.flatnonzero(fold == k), np.flatnonzero(fold != k)) for k in range(self.folds)]
        return [
            (test, Fits(self.learner, self._part(rest), self.seed, self.folds, (self, rest)))
            for test, rest in rows
        ]

    @_Once
    def of_default_process(self) -> "Fits":
        """The same fits by the default model, against which another family's are judged."""
        if self.source is None:
            return replace(self, learner=GaussianProcess())
        larger = self.source[0]
        place = [fits for _, fits in larger.splits].index(self)
        return larger.of_default_process.splits[place][1]

    def _part(self, rows: Integers) -> Sample:
        """Its blocks are chosen again if too few are left, as of two laboratories."""
        part = self.sample.take(rows)
        return part if part.blocks is None else in_blocks(part, classifies=self.learner.classifies)

    def each(self, work: Callable[["Fits"], _Result], workers: int) -> list[_Result]:
        """`work` of these fits, and then of each fold's, on up to `workers` cores."""
        every = [self, *(others for _, others in self.splits)]
        if workers == 1 or not self.learner.fits_in_threads:
            return [work(fits) for fits in every]
        if len(self.sample.values) > _MANY_ROWS:
            workers = min(workers, _MOST_LARGE_FITS)
        # Threads undo each other's filters, so what learners silence is silenced around them all.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            ThreadPoolExecutor(workers) as threads,
        ):
            return list(threads.map(work, every))

    @_Once
    def unsteadiness(self) -> Floats:
        """For each row: the jackknife variance of its prediction, over the folds' fits."""
        if self.source is not None:
            larger, rows = self.source
            return larger.unsteadiness[rows]
        means = [fits.whole.mean.predict(self.sample.glasses) for _, fits in self.splits]
        variance: Floats = (self.folds - 1) * np.var(means, axis=0)
        return variance

    @_Once
    def held_out(self) -> HeldOut:
        """A fold borrows the larger sample's figures for its own rows, and fits nothing more."""
        if self.source is not None:
            larger, rows = self.source
            return HeldOut(*(column[rows] for column in larger.held_out))
        mean, variance, leverage = np.full((3, len(self.sample.values)), np.nan)
        for rows, fits in self.splits:
            glasses = self.sample.glasses[rows]
            mean[rows] = fits.whole.mean.predict(glasses)
            leverage[rows] = fits.leverage(glasses)
            if fits.whole.variance is not None:
                variance[rows] = fits.whole.variance.predict(glasses)
        if self._fills_bounds:
            return HeldOut(mean, self.likely_values() - mean, variance, leverage)
        shape = 1 + leverage if np.isnan(variance).any() else variance
        return HeldOut(mean, likely_errors(self.sample, mean, shape, self.seed), variance, leverage)
