"""Surrogates made of other surrogates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra, number
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.quadratic import Quadratic


def derivatives_of(surrogate: Surrogate, glasses: Floats, order: int) -> Sequence[Floats]:
    if order == 0:
        return [surrogate.predict(glasses)]
    return surrogate.slope(glasses) if order == 1 else surrogate.expand(glasses)


@dataclass(frozen=True, eq=False)
class _Ensemble(Blockwise):
    members: tuple[Surrogate, ...]

    def numbers_per_glass(self, order: int) -> int:
        return len(self.members) * (1, 20, 400)[order]  # at the usual 20 components

    def for_steering(self) -> Surrogate:
        return replace(self, members=tuple(member.for_steering() for member in self.members))

    def _stacked(self, glasses: Floats, order: int) -> list[Floats]:
        """Each derivative, with a last axis of members."""
        parts = [derivatives_of(member, glasses, order) for member in self.members]
        return [np.stack(part, -1) for part in zip(*parts, strict=True)]


@dataclass(frozen=True, eq=False)
class Blend(_Ensemble, kind="blend"):
    """f(g) = constant + Σ weights · members(g)"""

    weights: Floats
    constant: float

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        value, *rest = (part @ self.weights for part in self._stacked(glasses, order))
        return [value + self.constant, *rest]

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        names = [member.write(algebra, glass) for member in self.members]
        return algebra.linear(self.weights, names, self.constant)


def blend(members: Sequence[Surrogate], weight: float, constant: float = 0.0) -> Surrogate:
    """constant + weight · Σ members, as a `Quadratic` if they all are."""
    whole = Blend(tuple(members), np.full(len(members), float(weight)), float(constant))
    sizes = [len(member.linear) for member in members if isinstance(member, Quadratic)]
    return Quadratic.through(whole, sizes[0]) if len(sizes) == len(members) else whole


@dataclass(frozen=True, eq=False)
class Spread(_Ensemble, kind="spread"):
    """v(g) = constant + the sample variance of the members at g."""

    constant: float

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        share = 1 / (len(self.members) - 1)
        apart = [part - part.mean(-1, keepdims=True) for part in self._stacked(glasses, order)]
        parts = [self.constant + share * np.vecdot(apart[0], apart[0])]
        if order > 0:
            parts.append(2 * share * np.vecdot(apart[1], apart[0][:, None]))
        if order > 1:
            bend = np.vecdot(apart[2], apart[0][:, None, None])
            parts.append(2 * share * (apart[1] @ apart[1].mT + bend))
        return parts

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        names = [member.write(algebra, glass) for member in self.members]
        mean = algebra.linear([1 / len(names)] * len(names), names)
        squares = algebra.total(f"({name}-{mean})^2" for name in names)
        return algebra.define(f"{number(self.constant)}+{squares}/{len(names) - 1}")


def spread(members: Sequence[Surrogate], constant: float) -> Surrogate:
    """`Spread`, as a `Quadratic` if the members are linear."""
    whole = Spread(tuple(members), float(constant))
    sizes = [len(m.linear) for m in members if isinstance(m, Quadratic) and not m.hessian.any()]
    return Quadratic.through(whole, sizes[0]) if len(sizes) == len(members) else whole


@dataclass(frozen=True, eq=False)
class Projected(Blockwise, kind="projected"):
    """f(g) = inner(g matrix + shift): a model behind a pipeline's scalers, or of lumped oxides."""

    inner: Surrogate
    matrix: Floats
    shift: Floats

    def numbers_per_glass(self, order: int) -> int:
        return len(self.shift)  # the inner model takes smaller blocks if it needs them

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        parts = list(derivatives_of(self.inner, glasses @ self.matrix + self.shift, order))
        if order > 0:
            parts[1] = parts[1] @ self.matrix.T
        if order > 1:
            parts[2] = self.matrix @ parts[2] @ self.matrix.T
        return parts

    def for_steering(self) -> Surrogate:
        return replace(self, inner=self.inner.for_steering())

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        columns = zip(self.matrix.T, self.shift, strict=True)
        return self.inner.write(algebra, [algebra.linear(w, glass, shift) for w, shift in columns])


def project(inner: Surrogate, matrix: Floats, shift: Floats) -> Surrogate:
    """`Projected`, or something quicker that equals it."""
    if np.array_equal(matrix, np.eye(len(matrix))) and not shift.any():
        return inner
    whole = Projected(inner, matrix, shift)
    return Quadratic.through(whole, len(matrix)) if isinstance(inner, Quadratic) else whole
