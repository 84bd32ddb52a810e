"""What an engine finds for each feed of a problem. It is a proposal until the check passes it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.formulation.charge import ByFeed
from vitrify.formulation.problem import PENALTY, Problem

TOLERATED_SHORTFALL = 1e-5
AGREEMENT = 1e-4  # two answers this close are as good as each other: 0.01 wt% of loading

Effort = Literal["any", "local", "full"]
"""Where a slow engine may stop: at any recipe, at a local optimum, or only with its proof."""


@dataclass(frozen=True, eq=False)
class Solution(ByFeed):
    x: Floats
    shortfall: Floats
    """Infinite where the engine failed."""
    prices: Floats
    """(feeds, limits): the gain in the objective for a unit of slack. Zero where not known."""
    bound: Floats = field(default_factory=lambda: np.empty(0))
    """A proven upper bound on the loading. NaN where none is known, which is the default."""
    cut_short: Flags = field(default_factory=lambda: np.empty(0, bool))
    """Where the time limit ended the search. By default, nowhere."""

    def __post_init__(self) -> None:
        if not self.bound.size:
            object.__setattr__(self, "bound", np.full(len(self.x), np.nan))
        if not self.cut_short.size:
            object.__setattr__(self, "cut_short", np.zeros(len(self.x), bool))

    @classmethod
    def failed(cls, problem: Problem) -> "Solution":
        shortfall = np.full(len(problem), np.inf)
        return cls(np.zeros_like(problem.most), shortfall, np.zeros_like(problem.slack))

    @property
    def is_feasible(self) -> Flags:
        return self.shortfall <= TOLERATED_SHORTFALL

    def score(self, problem: Problem) -> Floats:
        return problem.worth(self.x) - PENALTY * self.shortfall

    def improve(self, problem: Problem, other: "Solution") -> None:
        """Take the other's answer wherever it is better."""
        better = np.flatnonzero(other.score(problem) > self.score(problem) + 1e-9)
        self.put(better, other.take(better))

    def put(self, rows: Integers, other: "Solution") -> None:
        self.x[rows], self.shortfall[rows] = other.x, other.shortfall
        self.prices[rows] = other.prices
        self.bound[rows], self.cut_short[rows] = other.bound, other.cut_short
