"""A surrogate of compressed inputs, for which a first percent counts more than a fortieth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.combinations import derivatives_of


@dataclass(frozen=True, eq=False)
class Warped(Blockwise, kind="warped"):
    """f(g) = inner(asinh(g matrix)). Unlike a logarithm, asinh is smooth at zero and below."""

    inner: Surrogate
    matrix: Floats

    def numbers_per_glass(self, order: int) -> int:
        return len(self.matrix)  # the inner model takes smaller blocks if it needs them

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        inputs = glasses @ self.matrix
        inner = derivatives_of(self.inner, np.arcsinh(inputs), order)
        parts, slope = [inner[0]], 1 / np.hypot(1, inputs)
        if order > 0:
            parts.append((inner[1] * slope) @ self.matrix.T)
        if order > 1:
            jacobian = self.matrix * slope[:, None]
            bend = self.matrix * (inner[1] * inputs * slope**3)[:, None]
            parts.append((jacobian @ inner[2] * slope[:, None] - bend) @ self.matrix.T)
        return parts

    def for_steering(self) -> Surrogate:
        return replace(self, inner=self.inner.for_steering())

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        inputs = [algebra.linear(column, glass) for column in self.matrix.T]
        warped = [algebra.define(f"log({x}+sqrt({x}^2+1))") for x in inputs]
        return self.inner.write(algebra, warped)
