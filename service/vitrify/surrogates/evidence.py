"""Choosing a kernel's hyperparameters: the marginal likelihood, under weak log-normal priors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.base import Sample
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.inner_kernels import Dot, InnerLeaf
from vitrify.surrogates.kernel_expression import Terms
from vitrify.surrogates.kernels import Constant, Kernel, Leaf, Product, Sum
from vitrify.surrogates.posterior import further_noise
from vitrify.surrogates.radial_kernels import Matern, Periodic, RationalQuadratic, Rbf
from vitrify.surrogates.scaling import input_scaling, value_scaling, varying_count

Evidence = Callable[[Floats], tuple[float, Floats]]
"""From a covariance matrix to minus the log likelihood and its symmetric gradient."""

MOST_TUNING_ROWS = 800
_SMOOTHNESS = {"matern": 2.5, "matern32": 1.5, "matern52": 2.5, "matern72": 3.5}
_SHAPED = ("dot", "rational_quadratic", "periodic")
_SHARED_SD, _COMPONENT_SD = 3.0, 0.75  # of the priors, in natural logs
_REACH = 9.0  # how far a logarithm may go from its prior mean
_NOISE_SHARE = 0.02  # of the values' variance, before the data speak
_INVALID = 1e6


def tuning_rows(sample: Sample, seed: int, most: int = MOST_TUNING_ROWS) -> Sample:
    """Few enough rows for a search that factorises their covariance at every step."""
    rows = np.random.default_rng(seed).permutation(len(sample.values))[:most]
    return sample.take(np.sort(rows))


class Optimum(NamedTuple):
    """The most probable hyperparameters."""

    kernel: Kernel
    noise: float
    """A variance."""
    logs: Floats
    loss: float
    """Minus the log posterior, for each row."""


@dataclass(frozen=True)
class _Factor:
    """A leaf, and where its logarithms sit in the vector of parameters."""

    name: str
    shared: int
    shape: int
    components: slice


class KernelSearch:
    """The kernels of one expression. All parameters are logarithms, with a prior mean of zero."""

    def __init__(self, terms: Terms, glasses: Floats, variance: float, per_component: bool) -> None:
        self._glasses, self._variance = glasses, variance
        self._centre, factor = input_scaling(glasses)
        self._weights = factor**2 / varying_count(factor)
        self._per_component = per_component
        spreads = [_SHARED_SD] * (1 + len(terms))  # the noise, then each term's amplitude
        self._terms: list[list[_Factor]] = []
        for term in terms:
            self._terms.append([])
            for name in term:
                start = len(spreads)
                spreads += [_SHARED_SD] * 2 + [_COMPONENT_SD] * len(factor)
                components = slice(start + 2, len(spreads))
                self._terms[-1].append(_Factor(name, start, start + 1, components))
        self._prior_precision = np.array(spreads) ** -2.0

    def _leaf(self, factor: _Factor, logs: Floats) -> Leaf:
        weights = self._weights * np.exp(logs[factor.shared] + logs[factor.components])
        shape = math.exp(logs[factor.shape])
        if factor.name == "dot":
            return Dot(weights, self._centre, shape)
        if factor.name == "rational_quadratic":
            return RationalQuadratic(weights / 2, shape)
        if factor.name == "periodic":
            # With several components only a long period makes a valid covariance.
            return Periodic(weights / 2, shape * (100 if np.count_nonzero(weights) > 1 else 6))
        if factor.name == "rbf":
            return Rbf(weights / 2)
        return Matern(weights / 2, _SMOOTHNESS[factor.name])

    def _term(self, index: int, logs: Floats) -> Kernel:
        amplitude = Constant(self._variance * math.exp(logs[1 + index]))
        return Product((amplitude, *(self._leaf(factor, logs) for factor in self._terms[index])))

    def _noise(self, logs: Floats) -> float:
        return _NOISE_SHARE * self._variance * math.exp(logs[0])

    def objective(self, logs: Floats, evidence: Evidence, noisy: bool) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        glasses = self._glasses
        blocks = [
            Basis(self._term(i, logs), glasses).at(glasses, 1) for i in range(len(self._terms))
        ]
        covariance = np.diag(np.full(len(glasses), self._noise(logs) * noisy))
        for block in blocks:
            covariance += block.value
        try:
            value, sensitivity = evidence(covariance)
        except np.linalg.LinAlgError:
            return _INVALID, np.zeros(len(logs))
        gradient = self._prior_precision * logs
        value += float(gradient @ logs) / 2
        gradient[0] += np.trace(sensitivity) * self._noise(logs) * noisy
        centred = glasses - self._centre
        for index, block in enumerate(blocks):
            gradient[1 + index] += np.vdot(sensitivity, block.value)
            for factor, (leaf, slope) in zip(self._terms[index], block.jet.first, strict=True):
                share = sensitivity * slope
                by_weight = (centred * (share @ centred)).sum(0)
                if isinstance(leaf, InnerLeaf):
                    gradient[factor.shape] += share.sum() * leaf.offset
                else:
                    by_weight = 2 * (share.sum(1) @ centred**2 - by_weight)
                    if factor.name in _SHAPED:
                        gradient[factor.shape] += self._by_shape(index, factor, logs, sensitivity)
                gradient[factor.shared] += by_weight @ leaf.weights
                gradient[factor.components] += by_weight * leaf.weights * self._per_component
        return value, gradient

    def _by_shape(self, index: int, factor: _Factor, logs: Floats, sensitivity: Floats) -> float:
        step = 1e-5 * (np.arange(len(logs)) == factor.shape)
        up, down = (
            Basis(self._term(index, moved), self._glasses).at(self._glasses).value
            for moved in (logs + step, logs - step)
        )
        return float(np.vdot(sensitivity, up - down)) / 2e-5

    @property
    def size(self) -> int:
        return len(self._prior_precision)

    def best(self, evidence: Evidence, *, noisy: bool, start: Floats | None = None) -> Optimum:
        from scipy.optimize import minimize

        rows = len(self._glasses)

        def per_row(logs: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(logs, evidence, noisy)
            return value / rows, gradient / rows

        found = minimize(
            per_row,
            self._usual_start() if start is None else start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-_REACH, _REACH)] * self.size,
            options={"maxiter": 60, "ftol": 2e-5, "maxcor": 30},
        )
        kernel = Sum(tuple(self._term(i, found.x) for i in range(len(self._terms))))
        return Optimum(kernel, self._noise(found.x), found.x, float(found.fun))

    def _usual_start(self) -> Floats:
        """Like terms that start alike would stay alike, so each starts on a finer scale."""
        start = np.zeros(self.size)
        radial = [(i, f) for i, term in enumerate(self._terms) for f in term if f.name != "dot"]
        for index, factor in radial:
            if index != radial[0][0]:
                start[factor.shared] = min(3 + index, _REACH)
                start[1 + index] = -3
        return start


def best_for_regression(
    terms: Terms,
    sample: Sample,
    seed: int,
    per_component: bool,
    *,
    most_rows: int = MOST_TUNING_ROWS,
    first: Optimum | None = None,
) -> Optimum:
    """The search goes on from a `first` one, and counts rows which surprise that as noisier."""
    mean, spread = value_scaling(sample.values)
    rows = tuning_rows(sample, seed, most_rows)
    search = KernelSearch(terms, rows.glasses, spread**2, per_component)
    residuals = rows.values - mean
    evidence = regression_evidence(residuals)
    if first is None:
        return search.best(evidence, noisy=True)
    prior = Basis(first.kernel, rows.glasses).at(rows.glasses).value
    further = np.diag(further_noise(prior, first.noise, residuals))
    return search.best(lambda own: evidence(own + further), noisy=True, start=first.logs)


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
