"""A Gaussian process with fixed hyperparameters, conditioned on data."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.basis import Basis, own_block
from vitrify.surrogates.gaussian_variance import GaussianVariance
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Kernel

MOST_EXACT_ROWS = 1500
DEFAULT_INDUCING_POINTS = 800
_MOST_CANDIDATES = 4000
_ROWS_AT_ONCE = 1000


def posterior(
    kernel: Kernel,
    noise: float,
    sample: Sample,
    *,
    prior_mean: float | None = None,
    inducing_points: int | None = None,
) -> Fit:
    """The posterior for a `kernel` of plain mass fractions, and a `noise` variance.

    Both are in the units of the sample's values. The prior mean is the sample's unless given.
    Above `MOST_EXACT_ROWS` rows, or with fewer `inducing_points` than rows, the posterior is the
    sparse one of Titsias (2009). The fit's variance keeps `kernel` and `noise`.
    """
    from scipy.linalg import cho_solve, cholesky

    mean = float(sample.values.mean()) if prior_mean is None else prior_mean
    glasses, residuals = sample.glasses, sample.values - mean
    if len(glasses) > (inducing_points or MOST_EXACT_ROWS):
        inducing = Inducing.choose(kernel, glasses, inducing_points or DEFAULT_INDUCING_POINTS)
        features = inducing.features(glasses)
        precision = features.T @ features / noise + np.eye(features.shape[1])
        weights = cho_solve((cholesky(precision), False), residuals @ features / noise)
        return inducing.fit(weights, precision, mean, noise)
    covariance = Basis(kernel, glasses).at(glasses).value + noise * np.eye(len(glasses))
    try:
        factor = cholesky(covariance, lower=True)
    except np.linalg.LinAlgError as error:
        raise InvalidInputError(
            "this kernel is not a valid covariance on these glasses; choose another",
            "surrogate.kernel",
        ) from error
    return Fit(
        kernel_sum(kernel, glasses, cho_solve((factor, True), residuals), mean),
        GaussianVariance.of(kernel, glasses, invert_lower(factor), noise),
    )


def invert_lower(factor: Floats) -> Floats:
    """The inverse of a lower triangular matrix."""
    from scipy.linalg import solve_triangular

    return np.asarray(solve_triangular(factor, np.eye(len(factor)), lower=True), float)


@dataclass(frozen=True)
class Inducing:
    """A process seen as a linear model: features W k(g, points), with standard normal weights."""

    kernel: Kernel
    points: Floats
    whitener: Floats

    @classmethod
    def choose(cls, kernel: Kernel, glasses: Floats, count: int) -> "Inducing":
        """Take, one by one, the glass that those taken so far explain least (pivoted Cholesky)."""
        order = np.random.default_rng(0).permutation(len(glasses))
        candidates = glasses[order[: max(_MOST_CANDIDATES, count)]]
        basis = Basis(kernel, candidates)
        unexplained = own_block(kernel, candidates).value[:, 0].copy()
        negligible = 1e-9 * unexplained.max()
        factor = np.zeros((min(count, len(candidates)), len(candidates)))
        chosen: list[int] = []
        for step in range(len(factor)):
            best = int(unexplained.argmax())
            if unexplained[best] <= negligible:
                break
            column = basis.at(candidates[[best]]).value[0] - factor[:step, best] @ factor[:step]
            factor[step] = column / np.sqrt(unexplained[best])
            unexplained -= factor[step] ** 2
            chosen.append(best)
        return cls(kernel, candidates[chosen], invert_lower(factor[: len(chosen), chosen].T))

    def features(self, glasses: Floats) -> Floats:
        basis = Basis(self.kernel, self.points)
        features = np.empty((len(glasses), len(self.points)))
        for start in range(0, len(glasses), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            features[rows] = basis.at(glasses[rows]).value @ self.whitener.T
        return features

    def fit(self, weights: Floats, precision: Floats, mean: float, noise: float) -> Fit:
        """The process whose weights have this posterior mean and precision."""
        values, vectors = np.linalg.eigh(precision)
        explained = np.sqrt(np.maximum(1 - 1 / values, 0))[:, None] * (vectors.T @ self.whitener)
        # A rotation leaves the sum of squares as it is, and makes the matrix lower triangular.
        lower = np.flip(np.asarray(np.linalg.qr(explained[:, ::-1], mode="r"), float))
        return Fit(
            kernel_sum(self.kernel, self.points, weights @ self.whitener, mean),
            GaussianVariance.of(self.kernel, self.points, lower, noise),
        )
