"""What every surrogate offers to the engines, and what every learner returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats, Integers, Texts
from vitrify.spec import Spec
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.stored import Stored

HeldOutBy = Literal["group", "cluster", "glass"]


class Expansion(NamedTuple):
    """A function to second order at n glasses of d components."""

    value: Floats
    """(n,)"""
    gradient: Floats
    """(n, d)"""
    hessian: Floats
    """(n, d, d)"""


class Surrogate(Stored, ABC):
    """A function of a glass's mass fractions: a property's mean, or its variance."""

    smooth: ClassVar[bool] = True

    @abstractmethod
    def predict(self, glasses: Floats) -> Floats:
        """The value at each row of `glasses`."""

    @abstractmethod
    def expand(self, glasses: Floats) -> Expansion:
        """The value and its exact first and second derivatives at each row of `glasses`."""

    def slope(self, glasses: Floats) -> tuple[Floats, Floats]:
        """The value and gradient alone, which some families give far sooner than `expand`."""
        return self.expand(glasses)[:2]

    def for_steering(self) -> "Surrogate":
        """The same values and gradients, with a Hessian that is only fit to choose a step."""
        return self

    @abstractmethod
    def write(self, algebra: Algebra, glass: Sequence[str]) -> str:
        """Write the whole function of the named fractions, and return the name of its value."""


@dataclass(frozen=True)
class Sample:
    """Glasses and one property of each, on the modelling scale."""

    components: tuple[str, ...]
    glasses: Floats
    values: Floats
    groups: Integers
    """Rows of one group, such as a study, share an error."""
    sources: Texts | None = None
    """Where each row came from, such as a dataset and a line."""
    blocks: Integers | None = None
    """Rows of one block are held out together. None until they are chosen."""
    held_out_by: HeldOutBy | None = None
    """What the blocks are. Before they are chosen, `glass` asks for no groups or clusters."""
    bounds: Integers | None = None
    """-1 where the measurement lay below its value, 1 where above, else 0. None if all are 0."""
    doubts: Floats | None = None
    """The variance of each value that was filled in for a bound, and 0 for the others."""

    @property
    def is_grouped(self) -> bool:
        """Whether the groups are more than a few replicates."""
        return 2 * len(np.unique(self.groups)) <= len(self.groups)

    @property
    def clusters(self) -> Integers | None:
        """The blocks, if they are clusters of like glasses that may be studies without a name."""
        return self.blocks if self.held_out_by == "cluster" and not self.is_grouped else None

    @property
    def tame_values(self) -> Floats:
        """For a typical level and spread, which a loose bound such as `<1000` must not set."""
        if self.bounds is None or self.bounds.all():
            return self.values
        exact = self.values[self.bounds == 0]
        tame: Floats = np.clip(self.values, exact.min(), exact.max())
        return tame

    def tests(self, predicted: Floats) -> Flags:
        """The rows that show an error: a prediction beyond a bound is no error, and no hit."""
        if self.bounds is None:
            return np.ones(len(self.values), bool)
        agrees: Flags = (self.bounds != 0) & (self.bounds * (predicted - self.values) >= 0)
        return ~agrees

    def take(self, rows: Integers) -> "Sample":
        columns: dict[str, Any] = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return replace(self, **columns)


@dataclass(frozen=True)
class Fit:
    """A fitted surrogate, with whatever its family knows about its own error."""

    mean: Surrogate
    variance: Surrogate | None = None
    """The variance of a fresh measurement about the mean, noise included."""
    parameters: int | None = None
    """How many coefficients were fitted, for a model that is linear in them."""
    noise: Surrogate | None = None
    """The part of `variance` that a laboratory adds to the true value, if it can be told apart."""


class Learner(Spec, ABC):
    """The settings of one family of surrogates, and the way to fit it."""

    family: str
    classifies: ClassVar[bool] = False
    """Whether the values are 1 for a pass and 0 for a fail, and the mean is the log-odds."""

    @property
    def smooth(self) -> bool:
        """Whether what it fits has derivatives."""
        return True

    @property
    def fits_in_threads(self) -> bool:
        """Whether several fits may run at once in one process."""
        return True

    @property
    def takes_bounds(self) -> bool:
        """Whether `fit` may be given rows that are bounds. If not, `Fits` fills them in."""
        return False

    @abstractmethod
    def fit(self, sample: Sample, seed: int) -> Fit:
        """Fit to every row of `sample`."""
