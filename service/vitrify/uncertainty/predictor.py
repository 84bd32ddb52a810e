"""A surrogate with its interval: mean(g) ± multiplier(confidence) · sqrt(variance(g))."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.stored import Stored


class Multiplier(Stored, ABC):
    """How many standard deviations a two-sided interval reaches to each side."""

    @abstractmethod
    def at(self, confidence: float) -> float:
        """Raises `InvalidInputError` for a confidence that the calibration cannot support."""


@dataclass(frozen=True, eq=False)
class ConformalMultiplier(Multiplier, kind="conformal_multiplier"):
    """The ⌈(n + 1) · confidence⌉-th smallest of n held-out scores |error| / sqrt(variance)."""

    scores: Floats
    """In ascending order."""

    def at(self, confidence: float) -> float:
        count = len(self.scores)
        rank = math.ceil(round((count + 1) * confidence, 9))
        if rank > count:
            highest = math.floor(1e4 * count / (count + 1)) / 1e4
            raise InvalidInputError(
                f"{count} calibration rows support a confidence of at most {highest}, "
                f"not {confidence}",
                "confidence",
            )
        return float(self.scores[max(rank, 1) - 1])


@dataclass(frozen=True, eq=False)
class Predictor(Stored, kind="predictor"):
    """What every interval method produces, on the modelling scale."""

    mean: Surrogate
    variance: Surrogate
    """Positive for every glass."""
    multiplier: Multiplier
    noise: Surrogate | None = None
    """The part of `variance` that a laboratory adds to the true value, if it can be told apart."""

    def half_width(self, glasses: Floats, confidence: float) -> Floats:
        return self.multiplier.at(confidence) * np.sqrt(self.variance.predict(glasses))
