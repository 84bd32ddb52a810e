"""A Gaussian process with fixed hyperparameters, conditioned on data."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Fit, Sample, Surrogate
from vitrify.surrogates.basis import Basis, own_block
from vitrify.surrogates.censoring import stand_ins
from vitrify.surrogates.combinations import Blend
from vitrify.surrogates.gaussian_variance import GaussianVariance
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.network import Network
from vitrify.surrogates.quadratic import Quadratic

MOST_EXACT_ROWS = 1500
DEFAULT_INDUCING_POINTS = 800
_MOST_CANDIDATES, _LEADERS = 4000, 200
_ROWS_AT_ONCE = 1000
_SURPRISE_SD = 3.0


@dataclass(frozen=True)
class Noise:
    """How a measurement differs from the true value. The sizes are variances."""

    own: float
    """Of one measurement, on average."""
    shared: float = 0.0
    """Of the bias that the rows of a group share, as those of one laboratory do."""
    shape: Network | None = None
    """What `own` is multiplied by at each glass."""

    def of_rows(self, glasses: Floats) -> Floats:
        return self.own * (self.shape.predict(glasses) if self.shape else np.ones(len(glasses)))

    def covariance(self, sample: Sample) -> Floats:
        covariance: Floats = self.shared * (sample.groups[:, None] == sample.groups)
        return covariance + np.diag(self.of_rows(sample.glasses))

    def added_to(self, flat: Surrogate) -> Surrogate:
        """From a variance that holds `own` as a constant, one that holds it in its `shape`."""
        return Blend((flat, self.shape), np.array([1, self.own]), -self.own) if self.shape else flat


def posterior(
    kernel: Kernel,
    noise: Noise,
    sample: Sample,
    *,
    prior_mean: float | None = None,
    inducing_points: int | None = None,
    robust: bool = False,
    doubt: float = 1.0,
) -> Fit:
    """The posterior for a `kernel` of plain mass fractions. Its variance is for a new group.

    Both are in the units of the sample's values. The prior mean is the sample's unless given.
    Above `MOST_EXACT_ROWS` rows, or with fewer `inducing_points` than rows, the posterior is the
    sparse one of Titsias (2009). With `robust`, a row that the others contradict counts as noisier.
    `doubt` multiplies the variance of the true value.
    """
    from scipy.linalg import cho_solve

    mean = float(sample.tame_values.mean()) if prior_mean is None else prior_mean
    glasses, residuals, fresh = sample.glasses, sample.values - mean, noise.own + noise.shared
    if len(glasses) > (inducing_points or MOST_EXACT_ROWS):
        inducing = Inducing.choose(kernel, glasses, inducing_points or DEFAULT_INDUCING_POINTS)
        features, noises = inducing.features(glasses), noise.of_rows(glasses)

        def sparse_left_out(values: Floats, further: Floats) -> tuple[Floats, Floats]:
            return _linear_left_out(features, values, noises + further, noise.shared, sample.groups)

        further = np.zeros(len(glasses))
        if sample.bounds is not None:
            residuals, further = stand_ins(residuals, sample.bounds, sparse_left_out)
        if robust:
            further += surprise(*sparse_left_out(residuals, further))
        weights, precision = _linear_posterior(
            features, residuals, noises + further, noise.shared, sample.groups
        )
        fit = inducing.fit(weights, precision, mean, fresh)
    else:
        covariance = Basis(kernel, glasses).at(glasses).value + noise.covariance(sample)
        if sample.bounds is not None:
            residuals, further = exact_stand_ins(covariance, residuals, sample.bounds)
            covariance += np.diag(further)
        if robust:
            covariance += np.diag(surprise(*left_out(covariance, residuals)))
        factor = _factor(covariance)
        fit = Fit(
            kernel_sum(kernel, glasses, cho_solve((factor, True), residuals), mean),
            GaussianVariance.of(kernel, glasses, invert_lower(factor), fresh),
        )
    assert isinstance(fit.variance, GaussianVariance)
    flat = Quadratic.flat(fresh, glasses.shape[1])
    return Fit(fit.mean, noise.added_to(fit.variance.widened(doubt)), noise=noise.added_to(flat))


def left_out(covariance: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The error with which all the other rows predict each row, and its variance."""
    whitener = invert_lower(_factor(covariance))
    variances = 1 / np.square(whitener).sum(0)
    return whitener @ residuals @ whitener * variances, variances


def exact_stand_ins(covariance: Floats, values: Floats, bounds: Integers) -> tuple[Floats, Floats]:
    """`stand_ins` for rows with this covariance."""
    return stand_ins(values, bounds, lambda own, more: left_out(covariance + np.diag(more), own))


def surprise(errors: Floats, variances: Floats) -> Floats:
    """Further noise for each row, from its leave-one-out error and that error's variance."""
    return np.maximum(errors**2 - _SURPRISE_SD**2 * variances, 0)


def _linear_left_out(
    features: Floats, values: Floats, noises: Floats, shared: float, groups: Integers
) -> tuple[Floats, Floats]:
    """As `left_out`, for a sparse process."""
    weights, precision = _linear_posterior(features, values, noises, shared, groups)
    whitener = invert_lower(np.linalg.cholesky(precision).astype(float))
    blocks = np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
    latent = np.concatenate([np.square(block @ whitener.T).sum(1) for block in blocks])
    total = noises + shared
    kept = np.maximum(1 - latent / total, 1e-12)
    return (values - features @ weights) / kept, total / kept


def _linear_posterior(
    features: Floats, values: Floats, noises: Floats, shared: float, groups: Integers
) -> tuple[Floats, Floats]:
    """The mean and precision of standard normal weights.

    Taking part of each group's weighted mean off its rows leaves their errors independent.
    """
    from scipy.linalg import cho_solve, cholesky
    from scipy.sparse import csr_array

    _, group = np.unique(groups, return_inverse=True)
    weight = np.bincount(group, 1 / noises)
    taken = (1 - (1 + shared * weight) ** -0.5) / weight
    means = csr_array((taken[group] / noises, (group, np.arange(len(group)))))
    values = (values - np.asarray(means @ values)[group]) / np.sqrt(noises)
    precision, moment = np.eye(features.shape[1]), np.zeros(features.shape[1])
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        own, place = np.unique(group[rows], return_inverse=True)
        scaled = (features[rows] - np.asarray(means[own] @ features)[place]) / np.sqrt(
            noises[rows, None]
        )
        precision += scaled.T @ scaled
        moment += values[rows] @ scaled
    return np.asarray(cho_solve((cholesky(precision), False), moment), float), precision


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
