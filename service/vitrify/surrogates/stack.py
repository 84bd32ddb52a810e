"""Several surrogates evaluated together, as functions of a plant's own components."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.combinations import Projected
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.quadratic import Quadratic


def lump(surrogate: Surrogate, lumping: Floats) -> Surrogate:
    """surrogate(g · lumping), for a model that tells fewer components apart than the plant."""
    if np.array_equal(lumping, np.eye(len(lumping))):
        return surrogate
    if isinstance(surrogate, Quadratic):
        hessian = lumping @ surrogate.hessian @ lumping.T
        return Quadratic(surrogate.constant, lumping @ surrogate.linear, hessian)
    if isinstance(surrogate, Piecewise):
        return surrogate.behind(lumping, np.zeros(lumping.shape[1]))
    return Projected(surrogate, lumping, np.zeros(lumping.shape[1]))


class Hessians(NamedTuple):
    """Of f surrogates at n glasses. Those of variances are only fit for steering."""

    shared: Floats
    """(f, d, d): of the quadratics, with zeros for the others."""
    own: dict[int, Floats]
    """(n, d, d) for each of the others."""

    def summed(self, factors: Floats) -> Floats:
        """(n, d, d): Σ factor · Hessian, for factors (n, f)."""
        count, *shape = self.shared.shape
        total: Floats = (factors @ self.shared.reshape(count, -1)).reshape(-1, *shape)
        for i, hessian in self.own.items():
            total += factors[:, i, None, None] * hessian
        return total

    def times(self, chosen: Integers, vectors: Floats) -> Floats:
        """(n, k, d): each of k chosen Hessians times its vector."""
        products: Floats = (vectors.swapaxes(0, 1) @ self.shared.take(chosen, axis=0)).swapaxes(
            0, 1
        )
        for i, hessian in self.own.items():
            products[:, chosen == i] += vectors[:, chosen == i] @ hessian
        return products


class Stack:
    """f surrogates. Results have an axis of length f after the axis of glasses.

    Every quadratic among them is evaluated in one matrix product.
    """

    def __init__(self, surrogates: Sequence[Surrogate], size: int) -> None:
        self.surrogates = tuple(surrogates)
        zero = Quadratic.flat(0, size)
        quadratics = [s if isinstance(s, Quadratic) else zero for s in surrogates]
        self._others = [
            (i, s.for_steering()) for i, s in enumerate(surrogates) if not isinstance(s, Quadratic)
        ]
        self._constants = np.array([q.constant for q in quadratics])
        self._linear = np.reshape([q.linear for q in quadratics], (-1, size))
        self._hessians = np.reshape([q.hessian for q in quadratics], (-1, size, size))
        self._side_by_side = np.ascontiguousarray(self._hessians.reshape(-1, size).T)

    @property
    def is_quadratic(self) -> bool:
        return not self._others

    def expand(self, glasses: Floats) -> tuple[Floats, Floats, Hessians]:
        """Every surrogate at each of `glasses` (n, d), or each at its own: (n, f, d)."""
        (value, gradient), own = self._quadratic_slopes(glasses), {}
        for i, surrogate in self._others:
            value[:, i], gradient[:, i], own[i] = surrogate.expand(_own(glasses, i))
        return value, gradient, Hessians(self._hessians, own)

    def slope(self, glasses: Floats) -> tuple[Floats, Floats]:
        """As `expand`, without the Hessians, which take most of its time and memory."""
        value, gradient = self._quadratic_slopes(glasses)
        for i, surrogate in self._others:
            value[:, i], gradient[:, i] = surrogate.slope(_own(glasses, i))
        return value, gradient

    def _quadratic_slopes(self, glasses: Floats) -> tuple[Floats, Floats]:
        if glasses.ndim == 2:
            bent = (glasses @ self._side_by_side).reshape(len(glasses), *self._linear.shape)
            glasses = glasses[:, None]
        else:
            bent = (glasses.swapaxes(0, 1) @ self._hessians).swapaxes(0, 1)
        gradient = bent + self._linear
        return self._constants + np.vecdot(gradient + self._linear, glasses) / 2, gradient


def _own(glasses: Floats, index: int) -> Floats:
    return glasses if glasses.ndim == 2 else glasses[:, index % glasses.shape[1]]
