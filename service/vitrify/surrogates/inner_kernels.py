"""Kernels of the inner product p = offset + Σ weights · (g − centre) (z − centre)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.kernels import Leaf


@dataclass(frozen=True, eq=False)
class InnerLeaf(Leaf):
    """A curve of an inner product. Every other leaf is a curve of a squared distance."""

    centre: Floats
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Dot(InnerLeaf, kind="dot_kernel"):
    """k = p^degree: the dot product, linear and polynomial kernels."""

    degree: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.degree, int) or self.degree < 1:
            raise ValueError("a polynomial kernel's degree is a positive whole number")

    def curve(self, argument: Floats) -> Iterator[Floats]:
        if self.degree == 1:
            yield argument
            yield np.ones(())
            return
        yield argument**self.degree
        yield self.degree * argument ** (self.degree - 1)
        yield self.degree * (self.degree - 1) * argument ** (self.degree - 2)

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        return argument if self.degree == 1 else f"{argument}^{self.degree}"

    def polynomial_degree(self) -> float:
        return self.degree


@dataclass(frozen=True, eq=False)
class Sigmoid(InnerLeaf, kind="sigmoid_kernel"):
    """k = tanh(p)"""

    def curve(self, argument: Floats) -> Iterator[Floats]:
        value = np.tanh(argument)
        yield value
        slope = 1 - value**2
        yield slope
        yield -2 * value * slope

    def curve_text(self, argument: str, define: Callable[[str], str]) -> str:
        return f"tanh({argument})"
