"""Logistic regression, for a property that a glass passes or fails."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.spec import Positive
from vitrify.surrogates.base import Fit, Learner, Sample
from vitrify.surrogates.posterior import invert_lower
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import input_scaling

LEAST_LATENT_VARIANCE = 1e-6
_INTERCEPT_SD = 100.0


class Logistic(Learner):
    """Log-odds that are linear in the fractions, with Laplace's approximation of their variance."""

    family: Literal["logistic"] = "logistic"
    """The family of surrogates."""
    prior_sd: Annotated[Positive, Field(ge=1e-3, le=100)] = 3.0
    """Of each coefficient of the scaled fractions. Its square is scikit-learn's C."""
    classifies: ClassVar[bool] = True

    def fit(self, sample: Sample, seed: int) -> Fit:
        centre, factor = input_scaling(sample.glasses)
        size = len(centre)
        matrix = np.vstack([np.diag(self.prior_sd * factor), np.zeros(size)])
        shift = np.append(-self.prior_sd * factor * centre, _INTERCEPT_SD)
        weights, precision = laplace(sample.glasses @ matrix.T + shift, outcomes(sample))
        whitener = invert_lower(np.linalg.cholesky(precision).astype(float))
        return Fit(
            Quadratic(float(weights @ shift), weights @ matrix, np.zeros((size, size))),
            Quadratic.of_squares(LEAST_LATENT_VARIANCE, whitener @ matrix, whitener @ shift),
        )


def outcomes(sample: Sample) -> Floats:
    """1 for each pass and 0 for each fail. There must be both."""
    passed = sample.values > 0
    if passed.all() or not passed.any():
        raise InvalidInputError(
            "once a fold is held out, only passes or only fails are left; "
            "each outcome must occur in several groups",
            "data",
        )
    return passed.astype(float)


def laplace(features: Floats, passed: Floats) -> tuple[Floats, Floats]:
    """The mode and precision of logistic weights with a standard normal prior.

    `passed` may lie between 0 and 1.
    """
    from scipy.linalg import cho_solve
    from scipy.special import expit

    def loss(weights: Floats) -> float:
        odds = features @ weights
        return float(np.logaddexp(0, odds).sum() - passed @ odds + weights @ weights / 2)

    weights = np.zeros(features.shape[1])
    for _ in range(100):
        chance = expit(features @ weights)
        weighted = features * np.sqrt(chance * (1 - chance))[:, None]
        precision = weighted.T @ weighted + np.eye(len(weights))
        gradient = (chance - passed) @ features + weights
        step = cho_solve((np.linalg.cholesky(precision).T, False), gradient, check_finite=False)
        while step @ gradient > 1e-6 and loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
        if step @ gradient < 1e-14:
            break
    return weights, precision
