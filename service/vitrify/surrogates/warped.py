"""A surrogate of compressed inputs, for which a first percent counts more than a fortieth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.combinations import derivatives_of
from vitrify.surrogates.mixed_alkali import Shares, write_shares


def warp(glasses: Floats, matrix: Floats, alkalis: Floats | None) -> Floats:
    """What the inner model of `Warped` sees."""
    inputs: Floats = np.arcsinh(glasses @ matrix)
    return inputs if alkalis is None else np.hstack([inputs, Shares(glasses @ alkalis).inputs()])


@dataclass(frozen=True, eq=False)
class Warped(Blockwise, kind="warped"):
    """f(g) = inner(asinh(g matrix)). Unlike a logarithm, asinh is smooth at zero and below."""

    inner: Surrogate
    matrix: Floats
    alkalis: Floats | None = None
    """If given, the `Shares` of the amounts g alkalis are further inputs."""

    def numbers_per_glass(self, order: int) -> int:
        return len(self.matrix)  # the inner model takes smaller blocks if it needs them

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        inner = derivatives_of(self.inner, warp(glasses, self.matrix, self.alkalis), order)
        if order == 0:
            return [inner[0]]
        inputs, count = glasses @ self.matrix, self.matrix.shape[1]
        slope, by_warped, by_shares = 1 / np.hypot(1, inputs), *np.hsplit(inner[1], [count])
        gradient = (by_warped * slope) @ self.matrix.T
        if self.alkalis is not None:
            shares = Shares(glasses @ self.alkalis)
            share_slopes = self.alkalis @ shares.jacobian()
            gradient += np.matvec(share_slopes, by_shares)
        if order == 1:
            return [inner[0], gradient]
        jacobian = self.matrix * slope[:, None]
        hessian = (jacobian * (-by_warped * inputs * slope**2)[:, None]) @ self.matrix.T
        if self.alkalis is not None:
            jacobian = np.concatenate([jacobian, share_slopes], axis=2)
            hessian += self.alkalis @ shares.hessian(by_shares) @ self.alkalis.T
        hessian += jacobian @ inner[2] @ jacobian.mT
        return [inner[0], gradient, hessian]

    def for_steering(self) -> Surrogate:
        return replace(self, inner=self.inner.for_steering())

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        inputs = [algebra.linear(column, glass) for column in self.matrix.T]
        warped = [algebra.define(f"log({x}+sqrt({x}^2+1))") for x in inputs]
        if self.alkalis is not None:
            warped += write_shares(algebra, [algebra.linear(a, glass) for a in self.alkalis.T])
        return self.inner.write(algebra, warped)
