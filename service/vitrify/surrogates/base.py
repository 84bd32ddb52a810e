"""What every surrogate offers to the engines, and what every learner returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from vitrify.arrays import Floats, Integers
from vitrify.spec import Spec
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.stored import Stored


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
    """Rows of one group, such as replicates, are never split between fitting and testing."""

    def take(self, rows: Integers) -> "Sample":
        return Sample(self.components, self.glasses[rows], self.values[rows], self.groups[rows])


@dataclass(frozen=True)
class Fit:
    """A fitted surrogate, with whatever its family knows about its own error."""

    mean: Surrogate
    variance: Surrogate | None = None
    """The variance of a fresh measurement about the mean, noise included."""
    parameters: int | None = None
    """How many coefficients were fitted, for a model that is linear in them."""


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

    @abstractmethod
    def fit(self, sample: Sample, seed: int) -> Fit:
        """Fit to every row of `sample`."""
