"""The mean of a Gaussian process, and the prediction of support vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.kernels import Kernel, Sum
from vitrify.surrogates.quadratic import Quadratic


@dataclass(frozen=True, eq=False)
class KernelSum(Blockwise, kind="kernel_sum"):
    """f(g) = trend(g) + Σ weights · k(g, points)"""

    kernel: Kernel
    points: Floats
    weights: Floats
    trend: Quadratic

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.kernel, self.points)

    def numbers_per_glass(self, order: int) -> int:
        count = len(self.points)
        # Hessians share a table of the points, which a larger block of glasses pays off.
        return min(count, max(count // 4, 1024)) if order > 1 else count

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        block = self._basis.at(glasses, order)
        parts = [self.trend.predict(glasses) + block.value @ self.weights]
        if order > 0:
            trend = self.trend.linear + glasses @ self.trend.hessian
            parts.append(trend + block.gradient(self.weights))
        if order > 1:
            parts.append(self.trend.hessian + block.hessian(self.weights))
        return parts

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        weighted = algebra.linear(self.weights, self._basis.write(algebra, glass))
        return algebra.total([self.trend.write(algebra, glass), weighted])


def kernel_sum(kernel: Kernel, points: Floats, weights: Floats, constant: float) -> Surrogate:
    """constant + Σ weights · k(g, points), with terms of degree two or less summed in advance."""
    size = points.shape[1]
    trend = Quadratic.flat(constant, size)
    if not len(points):
        return trend
    low = tuple(term for term in kernel.terms() if term.polynomial_degree() <= 2)
    rest = tuple(term for term in kernel.terms() if term.polynomial_degree() > 2)
    if low:
        trend = Quadratic.through(KernelSum(Sum(low), points, weights, trend), size)
    return KernelSum(Sum(rest), points, weights, trend) if rest else trend
