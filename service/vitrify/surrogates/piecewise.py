"""Surrogates that are not smooth: a linear part, and pieces that jump or bend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.blockwise import Blockwise
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import input_scaling
from vitrify.surrogates.stored import Stored

NOT_SMOOTH = "trees and ReLU networks have no derivatives; use engine `mip` or `evolutionary`"


class Enclosure(NamedTuple):
    """low <= f(centre + u · moves) - tilt · u <= high, whenever every |u| <= 1."""

    low: Floats
    high: Floats
    tilt: Floats
    """(n, moves)"""


class Pieces(Stored, ABC):
    """A function that is constant or linear on each of many regions."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The size of the largest working array, for each row of inputs."""

    @abstractmethod
    def predict(self, inputs: Floats) -> Floats:
        """The value at each row of `inputs`."""

    @abstractmethod
    def enclose(self, centres: Floats, moves: Floats) -> Enclosure:
        """Rigorous bounds about `centres` (n, inputs), for `moves` (n, moves, inputs)."""

    @abstractmethod
    def times(self, factor: float) -> Self:
        """The same function, multiplied."""


@dataclass(frozen=True, eq=False)
class Piecewise(Blockwise, kind="piecewise"):
    """f(g) = constant + linear · g + pieces(g matrix + shift)

    A tree's own gradient is zero, which would hide every process error. So the gradient given is
    `trend`: the slope of a linear fit to the model, over its training glasses.
    """

    smooth: ClassVar[bool] = False

    constant: float
    linear: Floats
    pieces: Pieces
    matrix: Floats
    shift: Floats
    trend: Floats

    @classmethod
    def of(cls, pieces: Pieces, size: int, constant: float = 0.0) -> "Piecewise":
        """`pieces` alone, with no trend yet."""
        zero = np.zeros(size)
        return cls(float(constant), zero, pieces, np.eye(size), zero, zero)

    def with_trend(self, glasses: Floats) -> "Piecewise":
        return replace(self, trend=linear_fit(glasses, self.predict(glasses)).linear)

    def behind(self, matrix: Floats, shift: Floats) -> "Piecewise":
        """g ↦ f(g matrix + shift)"""
        return Piecewise(
            float(self.constant + shift @ self.linear),
            matrix @ self.linear,
            self.pieces,
            matrix @ self.matrix,
            shift @ self.matrix + self.shift,
            matrix @ self.trend,
        )

    def rescaled(self, factor: float, constant: float) -> "Piecewise":
        """factor · f + constant"""
        return replace(
            self,
            constant=float(factor * self.constant + constant),
            linear=factor * self.linear,
            pieces=self.pieces.times(factor),
            trend=factor * self.trend,
        )

    @cached_property
    def _takes_fractions(self) -> bool:
        return np.array_equal(self.matrix, np.eye(len(self.matrix))) and not self.shift.any()

    def numbers_per_glass(self, order: int) -> int:
        return self.pieces.width

    def derivatives(self, glasses: Floats, order: int) -> list[Floats]:
        inputs = glasses if self._takes_fractions else glasses @ self.matrix + self.shift
        return [
            self.constant
            + glasses @ self.linear
            + self.pieces.predict(np.ascontiguousarray(inputs)),
            np.broadcast_to(self.trend, glasses.shape),
            np.broadcast_to(0.0, (*glasses.shape, glasses.shape[1])),
        ][: order + 1]

    def enclose(self, glasses: Floats, moves: Floats) -> Enclosure:
        """As `Pieces.enclose`, for the whole function."""
        own = self.pieces.enclose(glasses @ self.matrix + self.shift, moves @ self.matrix)
        plane = self.constant + glasses @ self.linear
        return Enclosure(own.low + plane, own.high + plane, own.tilt + moves @ self.linear)

    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        raise InvalidInputError(NOT_SMOOTH, "engine")


def linear_fit(glasses: Floats, values: Floats) -> Quadratic:
    """Ridge regression on scaled fractions, with the penalty of least leave-one-out error."""
    from sklearn.linear_model import RidgeCV

    centre, factor = input_scaling(glasses)
    ridge = RidgeCV(alphas=np.logspace(-4, 5, 19)).fit((glasses - centre) * factor, values)
    slope = ridge.coef_ * factor
    return Quadratic(float(ridge.intercept_ - centre @ slope), slope, np.zeros((len(slope),) * 2))


def on_plane(plane: Quadratic, rest: Piecewise, sample: Sample) -> Fit:
    """The sum of a linear fit and a model of its residuals."""
    whole = replace(rest, constant=rest.constant + plane.constant, linear=plane.linear)
    return Fit(whole.with_trend(sample.glasses))
