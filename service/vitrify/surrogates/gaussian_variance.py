"""The predictive variance of a Gaussian process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.algebra import Algebra, number
from vitrify.surrogates.basis import Basis, own_block, write_own
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.kernels import Kernel

MOST_POINTS_WRITTEN = 150
_ONE = np.ones(1)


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
        for start in range(0, len(self.points), 128):
            end = start + 128
            np.matmul(rows[:, :end], self.whitener[start:end, :end].T, out=result[:, start:end])
        return result

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        own, block = own_block(self.kernel, glasses, order), self._basis.at(glasses, order)
        whitened = self._whiten(block.value)
        latent = own.value[:, 0] - np.vecdot(whitened, whitened)
        parts = [latent]
        if order > 0:
            weights = -2 * whitened @ self.whitener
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
            raise InvalidInputError(
                f"the variance of a Gaussian process on {len(self.points)} points is too large to "
                f"write out (at most {MOST_POINTS_WRITTEN}); use another engine, or train the "
                f"model with `inducing_points` of at most {MOST_POINTS_WRITTEN}, or with the "
                "`delta` or `cross_conformal` interval (for pass/fail, a `widening` of 0)",
                "engine",
            )
        names = [algebra.define(text) for text in self._basis.write(algebra, glass)]
        explained = algebra.total(f"{algebra.linear(row, names)}^2" for row in self.whitener)
        own = write_own(self.kernel, algebra, glass)
        return algebra.define(f"{number(self.noise)}+{own}-{explained}")
