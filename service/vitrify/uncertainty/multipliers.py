"""Multipliers that come from a distribution, and so support any confidence."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from vitrify.errors import InvalidInputError
from vitrify.uncertainty.predictor import Multiplier


def _checked(confidence: float) -> float:
    if not 0 < confidence < 1 - 1e-12:
        raise InvalidInputError(f"must lie between 0 and 1, not {confidence}", "confidence")
    return confidence


@dataclass(frozen=True, eq=False)
class NormalMultiplier(Multiplier, kind="normal_multiplier"):
    """factor · z((1 + confidence) / 2)"""

    factor: float = 1.0

    def at(self, confidence: float) -> float:
        return self.factor * NormalDist().inv_cdf((1 + _checked(confidence)) / 2)


@dataclass(frozen=True, eq=False)
class FisherMultiplier(Multiplier, kind="fisher_multiplier"):
    """sqrt(p · F(confidence; p, degrees of freedom)). For p = 1 it is Student's two-sided t."""

    parameters: int
    degrees_of_freedom: int

    def at(self, confidence: float) -> float:
        from scipy.special import fdtri

        quantile = fdtri(self.parameters, self.degrees_of_freedom, _checked(confidence))
        return math.sqrt(self.parameters * quantile)
