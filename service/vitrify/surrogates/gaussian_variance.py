"""The predictive variance of a Gaussian process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra, TooLargeToWriteError, number
from vitrify.surrogates.base import Expansion, Surrogate
from vitrify.surrogates.basis import Basis, own_block, write_own
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.kernels import Kernel

MOST_POINTS_WRITTEN = 150
_ONE = np.ones(1)
_BAND = 128  # rows of W taken at once
_FEW_POINTS = 150  # up to which the exact Hessian is cheap enough to steer by
_TYPICAL_GLASSES = 8
_CAUTION = 2.0  # too much curvature shortens a step, but too little makes steps swing


@dataclass(frozen=True, eq=False)
class GaussianVariance(Blockwise, kind="gaussian_variance"):
    """v(g) = noise + k(g, g) − |W k(g, points)|², and never under `noise`.

    For an exact process W is the inverse of the Cholesky factor of K + noise · I. A sum of squares
    keeps the digits that a product with the inverse of K itself would lose.
    """

    kernel: Kernel
    points: Floats
    triangle: Floats
    """The lower triangle of W, row by row."""
    noise: float

    def __post_init__(self) -> None:
        if self.triangle.shape != (len(self.points) * (len(self.points) + 1) // 2,):
            raise ValueError("a variance's factor does not match its points")

    @classmethod
    def of(cls, kernel: Kernel, points: Floats, lower: Floats, noise: float) -> "GaussianVariance":
        """From W as a square matrix."""
        return cls(kernel, points, lower[np.tri(len(points), dtype=bool)], float(noise))

    def widened(self, factor: float) -> "GaussianVariance":
        """With all but the noise multiplied by `factor`."""
        return GaussianVariance(
            factor * self.kernel, self.points, self.triangle / factor**0.5, self.noise
        )

    @cached_property
    def whitener(self) -> Floats:
        """W"""
        lower = np.zeros((len(self.points),) * 2)
        lower[np.tri(len(self.points), dtype=bool)] = self.triangle
        return lower

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.kernel, self.points)

    def numbers_per_glass(self, order: int) -> int:
        return self.points.size if order > 1 else len(self.points)

    def _whiten(self, rows: Floats) -> Floats:
        """rows W', skipping most of the zeros of W."""
        result = np.empty(rows.shape)
        for start in range(0, len(self.points), _BAND):
            end = start + _BAND
            np.matmul(rows[:, :end], self.whitener[start:end, :end].T, out=result[:, start:end])
        return result

    def _whiten_back(self, rows: Floats) -> Floats:
        """rows W, likewise."""
        result = np.empty(rows.shape)
        for start in range(0, len(self.points), _BAND):
            band = slice(start, start + _BAND)
            np.matmul(rows[:, start:], self.whitener[start:, band], out=result[:, band])
        return result

    def for_steering(self) -> Surrogate:
        return self if len(self.points) <= _FEW_POINTS else self._steering

    @cached_property
    def _steering(self) -> Surrogate:
        return _SteeringVariance(self)

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        own, block = own_block(self.kernel, glasses, order), self._basis.at(glasses, order)
        whitened = self._whiten(block.value)
        latent = own.value[:, 0] - np.vecdot(whitened, whitened)
        parts = [latent]
        if order > 0:
            weights = -2 * self._whiten_back(whitened)
            parts.append(own.gradient(_ONE) + block.gradient(weights))
        if order > 1:
            jacobian = block.jacobian()
            slopes = self._whiten(jacobian.reshape(-1, len(self.points))).reshape(jacobian.shape)
            parts.append(own.hessian(_ONE) + block.hessian(weights) - 2 * slopes @ slopes.mT)
        # Rounding can take it under zero, and so can a periodic kernel of several components.
        negative = latent < 0
        for part in parts:
            part[negative] = 0
        latent += self.noise
        return parts

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        if len(self.points) > MOST_POINTS_WRITTEN:
            raise TooLargeToWriteError
        names = [algebra.define(text) for text in self._basis.write(algebra, glass)]
        explained = algebra.total(f"{algebra.linear(row, names)}^2" for row in self.whitener)
        own = write_own(self.kernel, algebra, glass)
        return algebra.define(f"{number(self.noise)}+{own}-{explained}")


@dataclass(frozen=True, eq=False)
class _SteeringVariance(Surrogate):
    """A variance v whose Hessian is taken as H + ∇v ∇v' / 2v, with one H for all glasses.

    The exact one costs as much as a gradient for each component. With the second term the width √v
    curves as H / 2√v, so a solver is never told that it curves down where it rises steeply.
    """

    exact: GaussianVariance

    @cached_property
    def _hessian(self) -> Floats:
        points = self.exact.points
        pairs = np.random.default_rng(0).integers(len(points), size=(2, _TYPICAL_GLASSES))
        hessian: Floats = _CAUTION * self.exact.expand(points[pairs].mean(0)).hessian.mean(0)
        return hessian

    def predict(self, glasses: Floats) -> Floats:
        return self.exact.predict(glasses)

    def slope(self, glasses: Floats) -> tuple[Floats, Floats]:
        return self.exact.slope(glasses)

    def expand(self, glasses: Floats) -> Expansion:
        value, gradient = self.slope(glasses)
        hessian = gradient[:, :, None] * (gradient / (2 * value[:, None]))[:, None]
        hessian += self._hessian
        return Expansion(value, gradient, hessian)

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        return self.exact.write(algebra, glass)
