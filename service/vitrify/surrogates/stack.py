"""Several surrogates evaluated together, as functions of a plant's own components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Expansion, Surrogate
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.quadratic import Quadratic


@dataclass(frozen=True, eq=False)
class Lumped(Surrogate):
    """f(g) = inner(g · lumping), for a model that tells fewer components apart than the plant."""

    inner: Surrogate
    lumping: Floats

    def predict(self, glasses: Floats) -> Floats:
        return self.inner.predict(glasses @ self.lumping)

    def expand(self, glasses: Floats) -> Expansion:
        value, gradient, hessian = self.inner.expand(glasses @ self.lumping)
        return Expansion(value, gradient @ self.lumping.T, self.lumping @ hessian @ self.lumping.T)

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        return self.inner.write(algebra, [algebra.linear(lump, glass) for lump in self.lumping.T])


def lump(surrogate: Surrogate, lumping: Floats) -> Surrogate:
    """`Lumped`, or something quicker that equals it."""
    if np.array_equal(lumping, np.eye(len(lumping))):
        return surrogate
    if isinstance(surrogate, Quadratic):
        hessian = lumping @ surrogate.hessian @ lumping.T
        return Quadratic(surrogate.constant, lumping @ surrogate.linear, hessian)
    if isinstance(surrogate, Piecewise):
        return surrogate.behind(lumping, np.zeros(lumping.shape[1]))
    return Lumped(surrogate, lumping)


class Stack:
    """f surrogates. Results have an axis of length f after the axis of glasses.

    Every quadratic among them is evaluated in one matrix product. If all are quadratic, the
    Hessians are the same for every glass, and their first axis has length 1.
    """

    def __init__(self, surrogates: Sequence[Surrogate], size: int) -> None:
        self.surrogates = tuple(surrogates)
        zero = Quadratic.flat(0, size)
        quadratics = [s if isinstance(s, Quadratic) else zero for s in surrogates]
        self._others = [(i, s) for i, s in enumerate(surrogates) if not isinstance(s, Quadratic)]
        self._constants = np.array([q.constant for q in quadratics])
        self._linear = np.reshape([q.linear for q in quadratics], (-1, size))
        self._hessians = np.reshape([q.hessian for q in quadratics], (-1, size, size))
        self._side_by_side = np.ascontiguousarray(self._hessians.reshape(-1, size).T)

    @property
    def is_quadratic(self) -> bool:
        return not self._others

    def expand(self, glasses: Floats) -> Expansion:
        """Every surrogate at each of `glasses` (n, d), or each at its own: (n, f, d)."""
        if glasses.ndim == 2:
            bent = (glasses @ self._side_by_side).reshape(len(glasses), *self._linear.shape)
            glasses = glasses[:, None]
        else:
            bent = (glasses.swapaxes(0, 1) @ self._hessians).swapaxes(0, 1)
        gradient = bent + self._linear
        value = self._constants + np.vecdot(gradient + self._linear, glasses) / 2
        hessian = self._hessians[None]
        if self._others:
            hessian = np.repeat(hessian, len(glasses), axis=0)
            for i, surrogate in self._others:
                own = glasses[:, i % glasses.shape[1]]
                value[:, i], gradient[:, i], hessian[:, i] = surrogate.expand(own)
        return Expansion(value, gradient, hessian)
