"""A Gaussian process with fixed hyperparameters, conditioned on data."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.basis import Basis, own_block
from vitrify.surrogates.gaussian_variance import GaussianVariance
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Kernel

MOST_EXACT_ROWS = 1500
DEFAULT_INDUCING_POINTS = 800
_MOST_CANDIDATES, _LEADERS = 4000, 200
_ROWS_AT_ONCE = 1000
_SURPRISE_SD, _SURPRISE_SHARE = 2.0, 0.25


def posterior(
    kernel: Kernel,
    noise: float,
    sample: Sample,
    *,
    prior_mean: float | None = None,
    inducing_points: int | None = None,
    robust: bool = False,
) -> Fit:
    """The posterior for a `kernel` of plain mass fractions, and a `noise` variance.

    Both are in the units of the sample's values. The prior mean is the sample's unless given.
    Above `MOST_EXACT_ROWS` rows, or with fewer `inducing_points` than rows, the posterior is the
    sparse one of Titsias (2009). The fit's variance keeps `kernel` and `noise`.
    With `robust`, a row that the other rows contradict counts as noisier.
    """
    from scipy.linalg import cho_solve

    mean = float(sample.values.mean()) if prior_mean is None else prior_mean
    glasses, residuals = sample.glasses, sample.values - mean
    noises = np.full(len(glasses), float(noise))
    if len(glasses) > (inducing_points or MOST_EXACT_ROWS):
        inducing = Inducing.choose(kernel, glasses, inducing_points or DEFAULT_INDUCING_POINTS)
        features = inducing.features(glasses)
        weights, precision = _linear_posterior(features, residuals, noises)
        if robust:
            whitener = invert_lower(np.linalg.cholesky(precision).astype(float))
            blocks = np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
            latent = np.concatenate([np.square(block @ whitener.T).sum(1) for block in blocks])
            kept = np.maximum(1 - latent / noise, 1e-12)
            noises += _surprise((residuals - features @ weights) / kept, noise / kept)
            weights, precision = _linear_posterior(features, residuals, noises)
        return inducing.fit(weights, precision, mean, noise)
    prior = Basis(kernel, glasses).at(glasses).value
    if robust:
        noises += further_noise(prior, noise, residuals)
    factor = _factor(prior + np.diag(noises))
    return Fit(
        kernel_sum(kernel, glasses, cho_solve((factor, True), residuals), mean),
        GaussianVariance.of(kernel, glasses, invert_lower(factor), noise),
    )


def further_noise(prior: Floats, noise: float, residuals: Floats) -> Floats:
    """For each row that the others contradict, given the rows' `prior` covariance."""
    whitener = invert_lower(_factor(prior + noise * np.eye(len(prior))))
    variances = 1 / np.square(whitener).sum(0)
    return _surprise(whitener @ residuals @ whitener * variances, variances)


def _surprise(errors: Floats, variances: Floats) -> Floats:
    """Further noise for each row, from its leave-one-out error and that error's variance.

    Only a share of the excess, and only once: a surprise may also be a real, sharp effect.
    """
    return _SURPRISE_SHARE * np.maximum(errors**2 - _SURPRISE_SD**2 * variances, 0)


def _linear_posterior(features: Floats, values: Floats, noises: Floats) -> tuple[Floats, Floats]:
    """The mean and precision of standard normal weights."""
    from scipy.linalg import cho_solve, cholesky

    precision = np.eye(features.shape[1])
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scaled = features[rows] / np.sqrt(noises[rows, None])
        precision += scaled.T @ scaled
    weights = cho_solve((cholesky(precision), False), (values / noises) @ features)
    return np.asarray(weights, float), precision


def _factor(covariance: Floats) -> Floats:
    from scipy.linalg import cholesky

    try:
        return np.asarray(cholesky(covariance, lower=True), float)
    except np.linalg.LinAlgError as error:
        raise InvalidInputError(
            "this kernel is not a valid covariance on these glasses; choose another",
            "surrogate.kernel",
        ) from error


def invert_lower(factor: Floats) -> Floats:
    """The inverse of a lower triangular matrix."""
    from scipy.linalg import lapack

    return np.tril(lapack.dtrtri(factor, lower=1)[0]) if len(factor) else factor


def _pivots(covariance: Floats, least: float, most: int) -> tuple[Integers, Floats]:
    """The first pivot and those after it that are above `least`, and their Cholesky factor."""
    from scipy.linalg import lapack

    factor, order, rank, _ = lapack.dpstrf(covariance, tol=least, lower=1)
    count = min(rank, most)
    return order[:count].astype(np.intp) - 1, np.tril(factor[:count, :count])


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
        while len(chosen) < len(factor) and unexplained.max() > negligible:
            # What is unexplained only falls, so leaders that stay ahead of the rest's last figures
            # are those that would be taken anyway. The rest then catch up in one matrix product.
            done, ranking = len(chosen), np.argsort(-unexplained, kind="stable")
            leaders, bar = ranking[:_LEADERS], unexplained[ranking[_LEADERS:]].max(initial=0)
            known, own = factor[:done, leaders], candidates[leaders]
            left = Basis(kernel, own).at(own).value - known.T @ known
            np.fill_diagonal(left, unexplained[leaders])
            taken, lower = _pivots(left, max(bar, negligible), len(factor) - done)
            rest = basis.at(own[taken]).value - known[:, taken].T @ factor[:done]
            rows = factor[done : done + len(taken)]
            rows[:] = invert_lower(lower) @ rest
            unexplained -= np.square(rows).sum(0)
            chosen += leaders[taken].tolist()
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
        identity = np.eye(len(precision))
        rounding = 1e-14 * precision.trace()  # it must not take an eigenvalue below 1
        root = invert_lower(np.linalg.cholesky(precision + rounding * identity).astype(float))
        # Factorised from the last row up, so that the product is lower triangular.
        explained = np.flip(np.linalg.cholesky(np.flip(identity - root.T @ root))).T
        lower: Floats = np.ascontiguousarray(explained) @ self.whitener
        return Fit(
            kernel_sum(self.kernel, self.points, weights @ self.whitener, mean),
            GaussianVariance.of(self.kernel, self.points, lower, noise),
        )
