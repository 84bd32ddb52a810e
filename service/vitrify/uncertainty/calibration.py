"""How well predictions and intervals held on rows that they were not fitted to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.errors import InvalidInputError
from vitrify.spec import Spec
from vitrify.surrogates.base import Sample
from vitrify.uncertainty.predictor import Multiplier, Predictor
from vitrify.uncertainty.property_model import from_modelled

LEVELS = (*(step / 20 for step in range(1, 20)), 0.99)
USUAL_LEVEL = 0.9
_PROBABILITY_BINS = 10


class Level(Spec):
    """The held-out intervals at one confidence."""

    confidence: float
    """The share of measurements that the intervals should hold."""
    coverage: float
    """The share that they held."""
    mean_width: float
    """From the lower end to the upper, on the modelling scale."""


class RegressionReport(Spec):
    """Held-out error and calibration, on the modelling scale."""

    rows: int
    """How many rows were judged. A bound that the prediction meets is not."""
    rmse: float
    """The root mean squared error."""
    r_squared: float | None
    """The share of the values' variance that is explained; null if they are all equal."""
    coverage: float | None
    """Of the 90% interval; null if the calibration rows are too few for that level."""
    mean_width: float | None
    """Of the 90% interval."""
    rmsce: float
    """The root mean square of coverage less confidence, over `levels`."""
    levels: list[Level]
    """5% to 95% in steps of 5, and 99%, as far as the calibration rows support them."""


class ProbabilityBin(Spec):
    """Rows with similar predicted chances of passing."""

    rows: int
    """How many."""
    predicted: float
    """Their mean predicted chance."""
    observed: float
    """The share that passed."""


class ClassificationReport(Spec):
    """Held-out scores of a pass/fail model."""

    rows: int
    """How many rows were judged."""
    pass_rate: float
    """The share that passed. Always predicting it has a Brier score of rate · (1 − rate)."""
    brier: float
    """The mean squared difference between the predicted chance and the outcome."""
    log_loss: float
    """Minus the mean natural log of the chance given to the outcome."""
    accuracy: float
    """The share of rows whose likelier outcome came true."""
    rmsce: float
    """The root mean square of observed less predicted over `bins`, weighted by their rows."""
    bins: list[ProbabilityBin]
    """Tenths of the predicted chance that hold any row."""


@dataclass(frozen=True)
class Judged:
    """Each row's value, and the prediction and interval of a predictor not fitted to the row."""

    values: Floats
    mean: Floats
    half_widths: Floats
    """(rows, levels), at `LEVELS`. NaN where a level is past what the calibration supports."""
    counts: Flags | None = None
    """The rows that are judged, if not all: see `Sample.tests`."""

    @classmethod
    def of(cls, sample: Sample, parts: Iterable[tuple[Integers, Predictor]]) -> "Judged":
        """From sets of rows that together make up `sample`, each with its own predictor."""
        mean = np.full(len(sample.values), np.nan)
        half_widths = np.full((len(mean), len(LEVELS)), np.nan)
        for rows, predictor in parts:
            glasses = sample.glasses[rows]
            mean[rows] = predictor.mean.predict(glasses)
            reach = [_reach(predictor.multiplier, level) for level in LEVELS]
            half_widths[rows] = np.outer(np.sqrt(predictor.variance.predict(glasses)), reach)
        return cls(sample.values, mean, half_widths, sample.tests(mean))

    def counted(self) -> "Judged":
        """Without the bounds that the predictions meet. The others count as their values."""
        rows = slice(None) if self.counts is None else self.counts
        return Judged(self.values[rows], self.mean[rows], self.half_widths[rows])

    def scores(self) -> Floats | None:
        """Each error over the half width of its 90% interval; None if there is no such interval."""
        half_width = self.half_widths[:, LEVELS.index(USUAL_LEVEL)]
        scores = np.abs(self.values - self.mean) / np.maximum(half_width, 1e-100)
        if self.counts is not None:
            scores *= self.counts
        return scores if np.isfinite(scores).all() else None

    def regression_report(self) -> RegressionReport:
        counted = self.counted()
        errors = np.abs(counted.values - counted.mean)
        levels = [
            Level(
                confidence=level,
                coverage=float(np.mean(errors <= half_width)),
                mean_width=2 * float(half_width.mean()),
            )
            for level, half_width in zip(LEVELS, counted.half_widths.T, strict=True)
            if not np.isnan(half_width).any()
        ]
        usual = next((level for level in levels if level.confidence == USUAL_LEVEL), None)
        # A loose bound, such as `<1000`, must not pass for variance that was explained.
        values = np.clip(self.values, counted.values.min(), counted.values.max())
        squared_error, variance = float(np.mean(errors**2)), float(values.var())
        return RegressionReport(
            rows=len(errors),
            rmse=squared_error**0.5,
            r_squared=1 - squared_error / variance if np.ptp(values) else None,
            coverage=usual.coverage if usual else None,
            mean_width=usual.mean_width if usual else None,
            rmsce=float(np.sqrt(np.mean([(x.coverage - x.confidence) ** 2 for x in levels]))),
            levels=levels,
        )

    def classification_report(self) -> ClassificationReport:
        passed, chance = self.values > 0, from_modelled(self.mean, "logit")
        bin_of = np.minimum((chance * _PROBABILITY_BINS).astype(int), _PROBABILITY_BINS - 1)
        bins = [
            ProbabilityBin(
                rows=int(rows.sum()),
                predicted=float(chance[rows].mean()),
                observed=float(passed[rows].mean()),
            )
            for rows in (bin_of == index for index in np.unique(bin_of))
        ]
        squares = sum(part.rows * (part.observed - part.predicted) ** 2 for part in bins)
        return ClassificationReport(
            rows=len(passed),
            pass_rate=float(passed.mean()),
            brier=float(np.mean((chance - passed) ** 2)),
            log_loss=log_loss(passed, self.mean),
            accuracy=float(np.mean((self.mean > 0) == passed)),
            rmsce=(squares / len(passed)) ** 0.5,
            bins=bins,
        )


def log_loss(passed: Flags, log_odds: Floats) -> float:
    return float(np.logaddexp(0, np.where(passed, -log_odds, log_odds)).mean())


def _reach(multiplier: Multiplier, level: float) -> float:
    try:
        return multiplier.at(level)
    except InvalidInputError:
        return np.nan
