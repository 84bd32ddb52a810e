"""Engine `sqp`."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.descent import descend
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.problem import Problem

WIDE_STARTS = 16
WIDE_AT_ONCE = 16  # feeds. More only take memory


def solve(problem: Problem, enough: Floats | None = None) -> Solution:
    """Search from the site's known optima, and widely wherever those cannot be relied on.

    With `enough`, a loading for each feed, any optimum that reaches it will do.
    """
    if atlas := atlas_of(problem.site):
        best, settled = atlas.search(problem)
    else:
        best, settled = descend(problem, problem.scattered_starts(1)), np.zeros(len(problem), bool)
    if enough is not None:
        settled |= problem.loading(best.x) >= enough
    doubtful = np.flatnonzero(~(settled & best.is_feasible))
    if doubtful.size:
        # Without property limits a problem is convex, and has no other optimum.
        is_convex = np.isinf(problem.slack[:, : len(problem.site.typical_sd)]).all(axis=1)
        doubtful = doubtful[~(is_convex & np.isfinite(best.shortfall))[doubtful]]
    for first in range(0, len(doubtful), WIDE_AT_ONCE):
        own = problem.take(rows := doubtful[first : first + WIDE_AT_ONCE])
        found = best.take(rows)
        found.improve(own, descend(own, own.scattered_starts(WIDE_STARTS)))
        best.put(rows, found)
    return best


def follow(problem: Problem, known: Solution) -> Solution:
    """Where an optimum has moved to, in a problem that is a little different from its own."""
    return descend(problem, known.x[:, None], known.prices[:, None])
