"""The variance of a least-squares fit, which grows with the distance from its data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.algebra import Algebra, number
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.quadratic import Quadratic


def mixture_terms(glasses: Floats, pairs: Integers) -> Floats:
    """The fractions, then the product of each pair of them."""
    return np.hstack([glasses, glasses[:, pairs[:, 0]] * glasses[:, pairs[:, 1]]])


def design_whitener(design: Floats) -> Floats:
    """W, with a row for each independent column of G, such that W'W inverts G'G.

    Columns that are zero, or that other columns add up to, are no obstacle.
    """
    norms = np.linalg.norm(design, axis=0)
    factor = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 1e-9)
    _, singular, rotation = np.linalg.svd(design * factor, full_matrices=False)
    kept = singular > 1e-7 * singular[0]
    whitener: Floats = rotation[kept] / singular[kept, None] * factor
    return whitener


@dataclass(frozen=True, eq=False)
class Leverage(Blockwise, kind="leverage"):
    """v(g) = constant + |whitener x|², where x holds the fractions and some of their products."""

    constant: float
    pairs: Integers
    whitener: Floats

    def numbers_per_glass(self, order: int) -> int:
        return self.whitener.size if order else self.whitener.shape[1]

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        size = glasses.shape[1]
        whitened = mixture_terms(glasses, self.pairs) @ self.whitener.T
        parts = [self.constant + np.vecdot(whitened, whitened)]
        if order == 0:
            return parts
        left, right = np.eye(size)[self.pairs[:, 0]], np.eye(size)[self.pairs[:, 1]]
        products = left.T * (glasses @ right.T)[:, None] + right.T * (glasses @ left.T)[:, None]
        slopes = self.whitener[:, :size].T + products @ self.whitener[:, size:].T
        parts.append(2 * np.vecdot(slopes, whitened[:, None]))
        if order > 1:
            bend = (left.T * (whitened @ self.whitener[:, size:])[:, None]) @ right
            parts.append(2 * (slopes @ slopes.mT + bend + bend.mT))
        return parts

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        terms = [*glass, *(algebra.define(f"{glass[i]}*{glass[j]}") for i, j in self.pairs)]
        squares = [f"{algebra.linear(row, terms)}^2" for row in self.whitener]
        return algebra.total([number(self.constant), *squares])


def leverage_variance(
    constant: float, whitener: Floats, pairs: Integers | None = None
) -> Surrogate:
    """constant + |whitener x|², as a `Quadratic` when x holds no products."""
    if pairs is None or not len(pairs):
        return Quadratic.of_squares(constant, whitener, np.zeros(len(whitener)))
    return Leverage(float(constant), pairs, whitener)
