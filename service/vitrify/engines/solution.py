"""What an engine finds for each feed of a problem. It is a proposal until the check passes it."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.formulation.charge import ByFeed
from vitrify.formulation.problem import PENALTY, Problem

TOLERATED_SHORTFALL = 1e-5


@dataclass(frozen=True, eq=False)
class Solution(ByFeed):
    x: Floats
    shortfall: Floats
    """Infinite where the engine failed."""
    prices: Floats
    """(feeds, limits): the gain in the objective for a unit of slack. Zero where not known."""

    @classmethod
    def failed(cls, problem: Problem) -> "Solution":
        shortfall = np.full(len(problem), np.inf)
        return cls(np.zeros_like(problem.most), shortfall, np.zeros_like(problem.slack))

    @property
    def is_feasible(self) -> Flags:
        return self.shortfall <= TOLERATED_SHORTFALL

    def score(self, problem: Problem) -> Floats:
        return problem.worth(self.x) - PENALTY * self.shortfall

    def put(self, rows: Integers, other: "Solution") -> None:
        self.x[rows], self.shortfall[rows] = other.x, other.shortfall
        self.prices[rows] = other.prices
