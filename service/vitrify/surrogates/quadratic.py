"""A polynomial of degree two or less: the form that the engines evaluate fastest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Expansion, Surrogate


@dataclass(frozen=True, eq=False)
class Quadratic(Surrogate, kind="quadratic"):
    """f(g) = constant + linear · g + g' hessian g / 2, with a symmetric `hessian`."""

    constant: float
    linear: Floats
    hessian: Floats

    @classmethod
    def flat(cls, value: float, size: int) -> "Quadratic":
        """The same value for every glass of `size` components."""
        return cls(float(value), np.zeros(size), np.zeros((size, size)))

    @classmethod
    def through(cls, surrogate: Surrogate, size: int) -> "Quadratic":
        """The same function as a `surrogate` that is known to be of degree two or less."""
        value, gradient, hessian = surrogate.expand(np.zeros((1, size)))
        return cls(float(value[0]), gradient[0].copy(), hessian[0].copy())

    @classmethod
    def of_squares(cls, constant: float, matrix: Floats, shift: Floats) -> "Quadratic":
        """constant + |matrix g + shift|²"""
        return cls(float(constant + shift @ shift), 2 * shift @ matrix, 2 * matrix.T @ matrix)

    @cached_property
    def _is_linear(self) -> bool:
        return not self.hessian.any()

    def predict(self, glasses: Floats) -> Floats:
        if self._is_linear:
            return self.constant + glasses @ self.linear
        mean_slope = glasses @ (self.hessian / 2)
        mean_slope += self.linear
        value: Floats = self.constant + np.vecdot(mean_slope, glasses)
        return value

    def expand(self, glasses: Floats) -> Expansion:
        hessian = np.broadcast_to(self.hessian, (len(glasses), *self.hessian.shape))
        return Expansion(self.predict(glasses), self.linear + glasses @ self.hessian, hessian)

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        upper = np.triu(self.hessian) - np.diag(np.diag(self.hessian)) / 2
        products = [
            f"{name}*{algebra.linear(row, glass)}"
            for name, row in zip(glass, upper, strict=True)
            if row.any()
        ]
        return algebra.total([algebra.linear(self.linear, glass, self.constant), *products])
