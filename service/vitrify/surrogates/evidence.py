"""Choosing a kernel's hyperparameters: the marginal likelihood, under weak log-normal priors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Sample
from vitrify.surrogates.basis import Basis, Block
from vitrify.surrogates.inner_kernels import Dot, InnerLeaf
from vitrify.surrogates.kernels import Kernel, Leaf, Product, Sum
from vitrify.surrogates.radial_kernels import Matern, Periodic, RationalQuadratic, Rbf
from vitrify.surrogates.scaling import input_scaling, varying_count

Evidence = Callable[[Floats], tuple[float, Floats]]
"""From a covariance matrix to minus the log likelihood and its symmetric gradient."""

MOST_TUNING_ROWS = 800
_SMOOTHNESS = {"matern": 2.5, "matern32": 1.5, "matern52": 2.5, "matern72": 3.5}
_INNER = ("dot", "products")
_SHAPED = ("dot", "rational_quadratic", "periodic")
_SHAPE_SD = 3.0  # of the prior, in natural logs
_REACH = 12.0  # how far a logarithm may go from its prior mean
_TOLD_OF_A_SIZE, _TOLD_OF_A_SCALE = 4.0, 1.0  # the precision that data usually add to a logarithm
_SETTLED = 0.02  # natural logs of the posterior: a step that gains less ends the search
_FAR_FROM_ZERO = 1e5  # added to the objective, since the solver's tolerance is relative
_INVALID = 1e9
_BAND = 96  # rows, so that a band stays in the cache


def tuning_rows(sample: Sample, seed: int, most: int = MOST_TUNING_ROWS) -> Sample:
    """Few enough rows for a search that factorises their covariance at every step."""
    rows = np.random.default_rng(seed).permutation(len(sample.values))[:most]
    return sample.take(np.sort(rows))


class Prior(NamedTuple):
    """Of a positive number whose logarithm is normal."""

    median: float
    sd: float = 3.0
    """In natural logs."""


class Term(NamedTuple):
    """A product of leaves, and what is believed of it before the data speak."""

    names: tuple[str, ...]
    amplitude: Prior
    """A variance."""
    fineness: Prior = Prior(1)
    """1 / length scale², where the glasses lie a distance of 1 from their centre."""
    oxide_sd: float = 0.75
    """Of each oxide's own factor on the fineness, in natural logs."""
    standardised: bool = False
    """Whether a trace oxide is expected to matter as much as silica, over its own spread."""


class ErrorTerm(NamedTuple):
    """An error of measurement, of unknown size."""

    pattern: Floats
    """Its covariance between the rows, for a size of 1: a matrix, or only the diagonal."""
    size: Prior


def group_terms(sample: Sample, expected: float) -> list[ErrorTerm]:
    """A bias for each group, with about that variance; none if the groups cannot show one."""
    together = sample.groups[:, None] == sample.groups
    shows = len(together) < together.sum() < together.size
    return [ErrorTerm(together.astype(float), Prior(expected, 1.5))] if shows else []


class Optimum(NamedTuple):
    """The most probable hyperparameters."""

    kernel: Kernel
    errors: Floats
    """The size of each error term: a variance."""
    logs: Floats


@dataclass(frozen=True)
class _Factor:
    """A leaf, and where its logarithms sit in the vector of parameters."""

    name: str
    fineness: float
    weights: Floats
    shared: int
    shape: int
    components: slice


class KernelSearch:
    """The kernels of one sum of terms. Each parameter is the log of a number over its median."""

    def __init__(
        self,
        terms: Sequence[Term],
        glasses: Floats,
        per_component: bool,
        errors: Sequence[ErrorTerm] = (),
    ) -> None:
        self._glasses, self._per_component, self._errors = glasses, per_component, errors
        self._centre, factor = input_scaling(glasses)
        self._centred = glasses - self._centre
        standard = (factor > 0) / np.maximum(glasses.std(0), 1e-300)
        sizes = [*(term.amplitude for term in terms), *(error.size for error in errors)]
        self._medians = np.array([size.median for size in sizes])
        spreads = [size.sd for size in sizes]
        self._terms: list[list[_Factor]] = []
        for term in terms:
            self._terms.append([])
            weights = (standard if term.standardised else factor) ** 2 / varying_count(factor)
            for name in term.names:
                start = len(spreads)
                spreads += [term.fineness.sd, _SHAPE_SD] + [term.oxide_sd] * len(factor)
                components = slice(start + 2, len(spreads))
                own = _Factor(name, term.fineness.median, weights, start, start + 1, components)
                self._terms[-1].append(own)
        self._prior_precision = np.array(spreads) ** -2.0
        # Roughly the posterior's spreads. On that scale the search needs far fewer steps.
        told = np.append(
            np.full(len(sizes), _TOLD_OF_A_SIZE), np.full(self.size - len(sizes), _TOLD_OF_A_SCALE)
        )
        told[len(terms) : len(sizes)][:1] = len(glasses) / 4
        self._units = (self._prior_precision + told) ** -0.5

    def _leaf(self, factor: _Factor, logs: Floats) -> Leaf:
        own = np.exp(logs[factor.shared] + logs[factor.components])
        weights = factor.weights * factor.fineness * own
        shape = math.exp(logs[factor.shape])
        if factor.name == "dot":
            return Dot(weights, self._centre, shape)
        if factor.name == "products":
            return Dot(weights, self._centre, degree=2)
        if factor.name == "rational_quadratic":
            return RationalQuadratic(weights / 2, shape)
        if factor.name == "periodic":
            # With several components only a long period makes a valid covariance.
            return Periodic(weights / 2, shape * (100 if np.count_nonzero(weights) > 1 else 6))
        if factor.name == "rbf":
            return Rbf(weights / 2)
        return Matern(weights / 2, _SMOOTHNESS[factor.name])

    def _amplitude(self, index: int, logs: Floats) -> float:
        return float(self._medians[index] * math.exp(logs[index]))

    def _leaves(self, index: int, logs: Floats) -> Product:
        return Product(tuple(self._leaf(factor, logs) for factor in self._terms[index]))

    def _error_sizes(self, logs: Floats) -> Floats:
        sizes: Floats = (self._medians * np.exp(logs[: len(self._medians)]))[len(self._terms) :]
        return sizes

    def objective(self, logs: Floats, evidence: Evidence) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient.

        The covariance is symmetric, so it is worked out in bands of rows up to the diagonal.
        """
        glasses, count = self._glasses, len(self._terms)
        kernels = [self._leaves(index, logs) for index in range(count)]
        errors = list(zip(self._errors, self._error_sizes(logs), strict=True))
        covariance, bands = np.zeros((len(glasses),) * 2), []
        for start in range(0, len(glasses), _BAND):
            rows, upto = slice(start, start + _BAND), slice(start + _BAND)
            blocks = [Basis(kernel, glasses[upto]).at(glasses[rows], 1) for kernel in kernels]
            band = sum(self._amplitude(i, logs) * block.value for i, block in enumerate(blocks))
            covariance[rows, upto], covariance[upto, rows] = band, np.transpose(band)
            bands.append((rows, upto, blocks))
        for error, size in errors:
            _shaped_as(error.pattern, covariance)[...] += size * error.pattern
        try:
            value, sensitivity = evidence(covariance)
        except np.linalg.LinAlgError:
            return _INVALID, np.zeros(len(logs))
        gradient = self._prior_precision * logs
        value += float(gradient @ logs) / 2
        for index, (error, size) in enumerate(errors, count):
            gradient[index] += size * np.vdot(_shaped_as(error.pattern, sensitivity), error.pattern)
        for rows, upto, blocks in bands:
            both_sides = 2 * sensitivity[rows, upto]
            both_sides[:, rows] /= 2
            for index, block in enumerate(blocks):
                own = self._by_logs(index, logs, block, both_sides, rows, upto)
                gradient += self._amplitude(index, logs) * own
        return value, gradient

    def _by_logs(
        self, index: int, logs: Floats, block: Block, weights: Floats, rows: slice, columns: slice
    ) -> Floats:
        """The gradient of Σ weights · one term, over that term's amplitude."""
        gradient = np.zeros(len(logs))
        left, right = self._centred[rows], self._centred[columns]
        gradient[index] = np.vdot(weights, block.value)
        for factor, (leaf, slope) in zip(self._terms[index], block.jet.first, strict=True):
            share = weights * slope
            by_weight = (left * (share @ right)).sum(0)
            if isinstance(leaf, InnerLeaf):
                gradient[factor.shape] = leaf.offset and share.sum() * leaf.offset
            else:
                by_weight = share.sum(1) @ left**2 + share.sum(0) @ right**2 - 2 * by_weight
                if factor.name in _SHAPED:
                    first, second = self._glasses[rows], self._glasses[columns]
                    step = 1e-5 * (np.arange(len(logs)) == factor.shape)
                    up, down = (
                        Basis(self._leaves(index, moved), second).at(first).value
                        for moved in (logs + step, logs - step)
                    )
                    gradient[factor.shape] = np.vdot(weights, up - down) / 2e-5
            gradient[factor.shared] = by_weight @ leaf.weights
            gradient[factor.components] = by_weight * leaf.weights * self._per_component
        return gradient

    @property
    def size(self) -> int:
        return len(self._prior_precision)

    def best(self, evidence: Evidence, start: Floats | None = None) -> Optimum:
        from scipy.optimize import minimize

        units = self._units

        def in_units(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(steps * units, evidence)
            return value + _FAR_FROM_ZERO, gradient * units

        found = minimize(
            in_units,
            (self._usual_start() if start is None else start) / units,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-_REACH / unit, _REACH / unit) for unit in units.tolist()],
            options={"maxiter": 60, "ftol": _SETTLED / _FAR_FROM_ZERO, "maxcor": 30},
        )
        logs = found.x * units
        kernel = Sum(
            tuple(self._amplitude(i, logs) * self._leaves(i, logs) for i in range(len(self._terms)))
        )
        return Optimum(kernel, self._error_sizes(logs), logs)

    def _usual_start(self) -> Floats:
        """Like terms that start alike would stay alike, so each starts on a finer scale."""
        start = np.zeros(self.size)
        radial = [
            (i, f) for i, term in enumerate(self._terms) for f in term if f.name not in _INNER
        ]
        for index, factor in radial:
            if index != radial[0][0] and factor.fineness == radial[0][1].fineness:
                start[factor.shared], start[index] = 3 + index, -3
        return start


def _shaped_as(pattern: Floats, matrix: Floats) -> Floats:
    """`matrix`, or a view of its diagonal."""
    shaped: Floats = matrix if pattern.ndim == 2 else np.einsum("ii->i", matrix)
    return shaped


def invert_covariance(covariance: Floats) -> tuple[Floats, float]:
    """The inverse of a positive definite matrix, and half the log of its determinant."""
    from scipy.linalg import lapack

    factor, failed = lapack.dpotrf(covariance.T, lower=1)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    lower, _ = lapack.dpotri(factor, lower=1, overwrite_c=1)
    inverse = np.ascontiguousarray(lower.T + lower, float)
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, half_log_determinant


def regression_evidence(residuals: Floats) -> Evidence:
    """y' K⁻¹ y / 2 + ln |K| / 2, with y in its own standard deviations up to a constant."""
    constant = len(residuals) * math.log(float(residuals.std()) or 1)

    def evidence(covariance: Floats) -> tuple[float, Floats]:
        inverse, half_log_determinant = invert_covariance(covariance)
        weights = inverse @ residuals
        inverse -= np.outer(weights, weights)
        inverse *= 0.5
        return float(weights @ residuals) / 2 + half_log_determinant - constant, inverse

    return evidence
