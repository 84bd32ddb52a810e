"""Searching a family's settings by cross-validation, on Optuna."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from vitrify.errors import InvalidInputError
from vitrify.learning.search_space import Setting, search_space, with_settings
from vitrify.spec import Spec
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.uncertainty.calibration import log_loss
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import feasible_folds

if TYPE_CHECKING:
    from optuna import Trial
    from optuna.samplers import BaseSampler

Search = Literal["grid", "random", "bayesian", "evolutionary"]
DEFAULT_TRIALS = 20


class Tuning(Spec):
    """A search for the settings with the least cross-validated error, or log loss."""

    search: Search = "bayesian"
    """`bayesian` is a tree-structured Parzen estimator, and `evolutionary` is NSGA-II."""
    trials: int | None = Field(None, ge=1, le=500, strict=True)
    """The most settings to try. Left out, 20, or the whole grid."""
    folds: int = Field(3, ge=2, le=10, strict=True)
    """Of the cross-validation that scores a trial."""

    def best(self, learner: Learner, sample: Sample, seed: int) -> Learner:
        """The best settings found on `sample` alone: those given, unless a trial beats them."""
        import optuna

        space = search_space(learner)
        if not space:
            return learner
        folds = feasible_folds(sample, self.folds)

        def changed(values: tuple[Setting, ...]) -> Learner:
            return with_settings(learner, dict(zip(space, values, strict=True)))

        @cache
        def loss_at(values: tuple[Setting, ...]) -> float:
            return _loss(Fits(changed(values), sample, seed, folds))

        def objective(trial: "Trial") -> float:
            return loss_at(tuple(self._suggest(trial, *item) for item in space.items()))

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=self._sampler(space, seed))
        study.optimize(
            objective, self.trials or (None if self.search == "grid" else DEFAULT_TRIALS)
        )
        if study.best_value < _loss(Fits(learner, sample, seed, folds)):
            return changed(tuple(study.best_params[name] for name in space))
        return learner

    def around(self, learner: Learner) -> Learner:
        """A learner that searches afresh in every fit, so that held-out rows stay unseen."""
        if not search_space(learner):
            return learner
        wrapper = _TunedClassifier if learner.classifies else _Tuned
        return wrapper(family=learner.family, inner=learner, tuning=self)

    def _suggest(self, trial: "Trial", name: str, grid: tuple[Setting, ...]) -> Setting:
        first, last = grid[0], grid[-1]
        if self.search == "grid" or isinstance(first, str | bool):
            return trial.suggest_categorical(name, grid)  # type: ignore[return-value]
        if isinstance(first, int):
            return trial.suggest_int(name, first, int(last), log=first > 0)
        return trial.suggest_float(name, first, float(last), log=True)

    def _sampler(self, space: dict[str, tuple[Setting, ...]], seed: int) -> "BaseSampler":
        from optuna import samplers

        first_round = max((self.trials or DEFAULT_TRIALS) // 4, 2)
        match self.search:
            case "grid":
                return samplers.GridSampler(space, seed=seed)
            case "random":
                return samplers.RandomSampler(seed=seed)
            case "bayesian":
                return samplers.TPESampler(seed=seed, n_startup_trials=first_round)
            case "evolutionary":
                return samplers.NSGAIISampler(seed=seed, population_size=first_round)


def _loss(fits: Fits) -> float:
    try:
        held_out = fits.held_out
    except InvalidInputError:  # these settings cannot be fitted
        return np.inf
    if fits.learner.classifies:
        return log_loss(fits.sample.values > 0, held_out.mean)
    return float(np.nan_to_num(np.mean(held_out.error**2), nan=np.inf))


@dataclass(frozen=True, kw_only=True)
class TunedFit(Fit):
    chosen: Learner


class _Tuned(Learner):
    inner: Learner
    tuning: Tuning

    @property
    def fits_in_threads(self) -> bool:
        return self.inner.fits_in_threads

    @property
    def takes_bounds(self) -> bool:
        return self.inner.takes_bounds

    def fit(self, sample: Sample, seed: int) -> TunedFit:
        chosen = self.tuning.best(self.inner, sample, seed)
        fit = chosen.fit(sample, seed)
        return TunedFit(**vars(fit), chosen=chosen)


class _TunedClassifier(_Tuned):
    classifies: ClassVar[bool] = True
