"""Covariance functions of mass fractions, shared by Gaussian processes and support vectors.

Every leaf is a curve of one argument, a weighted squared distance or inner product. `+` and `*`
combine kernels and numbers: `2.0 * Matern(1 / lengths**2) + Dot(weights, centre, offset=1.0)`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import number
from vitrify.surrogates.stored import Stored


class Jet(NamedTuple):
    """A kernel's values, and its derivatives with respect to the arguments of its leaves."""

    value: Floats
    first: list[tuple["Leaf", Floats]]
    second: list[tuple["Leaf", "Leaf", Floats]]
    """A mixed derivative appears once, doubled."""

    def plus(self, other: "Jet") -> "Jet":
        return Jet(self.value + other.value, self.first + other.first, self.second + other.second)

    def times(self, other: "Jet", order: int) -> "Jet":
        sides = ((self, other.value), (other, self.value))
        first = [(a, part * factor) for jet, factor in sides for a, part in jet.first]
        second = [(a, b, part * factor) for jet, factor in sides for a, b, part in jet.second]
        if order > 1:
            second += [(a, b, 2 * p * q) for a, p in self.first for b, q in other.first]
        return Jet(self.value * other.value, first, second)


class Kernel(Stored, ABC):
    """k(g, z), for a glass g and a stored point z."""

    @abstractmethod
    def jet(self, argument: Callable[["Leaf"], Floats], order: int) -> Jet:
        """Values and derivatives up to `order`, given each leaf's argument."""

    @abstractmethod
    def text(self, leaf_text: Callable[["Leaf"], str]) -> str:
        """The kernel as algebra, given each leaf's."""

    @abstractmethod
    def leaves(self) -> Iterator["Leaf"]: ...

    def polynomial_degree(self) -> float:
        """The degree in g: infinite unless the kernel is a polynomial."""
        return math.inf

    def terms(self) -> tuple["Kernel", ...]:
        """Kernels that add up to this one."""
        return (self,)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return Sum((*self.terms(), *_as_kernel(other).terms()))

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return Product((self, _as_kernel(other)))

    __radd__ = __add__
    __rmul__ = __mul__


def _as_kernel(value: Kernel | float) -> Kernel:
    return value if isinstance(value, Kernel) else Constant(float(value))


@dataclass(frozen=True, eq=False)
class Constant(Kernel, kind="constant_kernel"):
    """k = value"""

    value: float

    def jet(self, argument: Callable[["Leaf"], Floats], order: int) -> Jet:
        return Jet(np.asarray(self.value, float), [], [])

    def text(self, leaf_text: Callable[["Leaf"], str]) -> str:
        return number(self.value)

    def leaves(self) -> Iterator["Leaf"]:
        return iter(())

    def polynomial_degree(self) -> float:
        return 0


@dataclass(frozen=True, eq=False)
class _Combination(Kernel):
    parts: tuple[Kernel, ...]

    def leaves(self) -> Iterator["Leaf"]:
        return (leaf for part in self.parts for leaf in part.leaves())


@dataclass(frozen=True, eq=False)
class Sum(_Combination, kind="sum_kernel"):
    """k = Σ parts"""

    def jet(self, argument: Callable[["Leaf"], Floats], order: int) -> Jet:
        return reduce(Jet.plus, (part.jet(argument, order) for part in self.parts))

    def text(self, leaf_text: Callable[["Leaf"], str]) -> str:
        return f"({'+'.join(part.text(leaf_text) for part in self.parts)})"

    def polynomial_degree(self) -> float:
        return max(part.polynomial_degree() for part in self.parts)

    def terms(self) -> tuple[Kernel, ...]:
        return tuple(term for part in self.parts for term in part.terms())


@dataclass(frozen=True, eq=False)
class Product(_Combination, kind="product_kernel"):
    """k = Π parts"""

    def jet(self, argument: Callable[["Leaf"], Floats], order: int) -> Jet:
        jets = (part.jet(argument, order) for part in self.parts)
        return reduce(lambda left, right: left.times(right, order), jets)

    def text(self, leaf_text: Callable[["Leaf"], str]) -> str:
        return "*".join(part.text(leaf_text) for part in self.parts)

    def polynomial_degree(self) -> float:
        return sum(part.polynomial_degree() for part in self.parts)


@dataclass(frozen=True, eq=False)
class Leaf(Kernel):
    """A curve of one argument."""

    weights: Floats
    """Each component's weight in the argument. Zero leaves it out."""

    @abstractmethod
    def curve(self, argument: Floats) -> Iterator[Floats]:
        """The value, then the first and second derivatives, unless zero everywhere."""

    @abstractmethod
    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        """The curve as algebra that is safe next to `+` and `*`. `define` names a subexpression."""

    def jet(self, argument: Callable[["Leaf"], Floats], order: int) -> Jet:
        value, *rest = islice(self.curve(argument(self)), order + 1)
        return Jet(value, [(self, d) for d in rest[:1]], [(self, self, d) for d in rest[1:]])

    def text(self, leaf_text: Callable[["Leaf"], str]) -> str:
        return leaf_text(self)

    def leaves(self) -> Iterator["Leaf"]:
        yield self
