"""Gaussian process classification, by Laplace's approximation."""

from typing import ClassVar, Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.evidence import (
    Evidence,
    KernelSearch,
    Prior,
    Term,
    group_terms,
    invert_covariance,
    tuning_rows,
)
from vitrify.surrogates.gaussian_process import KernelLearner
from vitrify.surrogates.kernel_expression import parse_kernel
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.logistic import LEAST_LATENT_VARIANCE, laplace, outcomes
from vitrify.surrogates.posterior import DEFAULT_INDUCING_POINTS, MOST_EXACT_ROWS, Inducing

_AUTO_KERNEL = "matern + dot"
_PRIOR_BIAS, _MOST_GROUPS = 0.25, 200  # the variance of a group's log-odds; the rest are too small
_PRIOR_VARIANCE = 10.0  # of the log-odds, before the data speak


class GaussianClassifier(KernelLearner):
    """Log-odds of passing that are a Gaussian process. Its `auto` kernel is a Matern plus `dot`."""

    family: Literal["gp_classifier"] = "gp_classifier"
    """The family of surrogates."""
    classifies: ClassVar[bool] = True

    def fit(self, sample: Sample, seed: int) -> Fit:
        rows = tuning_rows(sample, seed)
        per_oxide = self.length_scale_per_oxide
        names = parse_kernel(_AUTO_KERNEL if self.kernel == "auto" else self.kernel)
        terms = [Term(own, Prior(_PRIOR_VARIANCE)) for own in names]
        evidence = classification_evidence((rows.values > 0).astype(float))
        shared = group_terms(rows, _PRIOR_BIAS)
        kernel, bias, _ = KernelSearch(terms, rows.glasses, per_oxide, shared).best(evidence)
        return latent_posterior(kernel, sample, self.inducing_points, float(bias.sum()))


def latent_posterior(
    kernel: Kernel, sample: Sample, inducing_points: int | None = None, bias: float = 0.0
) -> Fit:
    """The log-odds and their variance, for a kernel with fixed hyperparameters.

    Each group has a bias of that variance. The log-odds are those without any.
    """
    rows = len(sample.values)
    count = inducing_points or (rows if rows <= MOST_EXACT_ROWS else DEFAULT_INDUCING_POINTS)
    inducing = Inducing.choose(kernel, sample.glasses, count)
    names, sizes = np.unique(sample.groups, return_counts=True)
    largest = names[np.argsort(-sizes, kind="stable")[: _MOST_GROUPS if bias else 0]]
    features = [inducing.features(sample.glasses), bias**0.5 * (sample.groups[:, None] == largest)]
    weights, precision = laplace(np.hstack(features), outcomes(sample))
    own, rest = slice(len(inducing.points)), slice(len(inducing.points), None)
    lost = precision[own, rest] @ np.linalg.solve(precision[rest, rest], precision[rest, own])
    return inducing.fit(weights[own], precision[own, own] - lost, 0.0, LEAST_LATENT_VARIANCE)


def classification_evidence(passed: Floats) -> Evidence:
    """Algorithms 3.1 and 5.1 of Rasmussen and Williams (2006), for the logistic likelihood."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.special import expit

    identity = np.eye(len(passed))
    latest = np.zeros(len(passed))  # the last mode's weights: the next search starts there

    def evidence(covariance: Floats) -> tuple[float, Floats]:
        def loss(weights: Floats) -> float:
            odds = covariance @ weights
            return float(np.logaddexp(0, odds).sum() + (weights / 2 - passed) @ odds)

        weights = min(latest, np.zeros(len(passed)), key=loss)
        for _ in range(50):
            odds = covariance @ weights
            chance = expit(odds)
            root = np.sqrt(chance * (1 - chance))
            balanced = covariance * np.outer(root, root) + identity
            if np.abs(passed - chance - weights).max() < 1e-7:
                break
            target = root**2 * odds + passed - chance
            solved = cho_solve(cho_factor(balanced), root * (covariance @ target))
            step = target - root * solved - weights
            while loss(weights + step) > loss(weights) + 1e-9:
                step /= 2
            weights = weights + step
        latest[:] = weights
        inverse, half_log_determinant = invert_covariance(balanced)
        # The mode moves with the kernel. 1 − diag(inverse) is the likelihood's curvature times the
        # posterior variance.
        pull = (1 - inverse.diagonal()) * (1 - 2 * chance) / 2
        inverse *= np.outer(root, root)
        cross = np.outer(pull - inverse @ (covariance @ pull) - weights / 2, weights)
        return loss(weights) + half_log_determinant, (inverse + cross + cross.T) / 2

    return evidence
