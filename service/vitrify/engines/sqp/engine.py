"""Engine `sqp`."""

import numpy as np

from vitrify.engines.solution import Solution
from vitrify.engines.sqp.descent import descend
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.problem import Problem

WIDE_STARTS = 16


def solve(problem: Problem) -> Solution:
    """Search from the site's known optima, and widely wherever those cannot be relied on."""
    if atlas := atlas_of(problem.site):
        starts, prices, familiar = atlas.starts(problem, near_only=True)
        best = descend(problem, starts, prices)
        doubtful = np.flatnonzero(~(familiar & best.is_feasible))
    else:
        best, doubtful = Solution.failed(problem), np.arange(len(problem))
    if doubtful.size:
        problem = problem.take(doubtful)
        wide = descend(problem, problem.scattered_starts(WIDE_STARTS))
        better = wide.score(problem) > best.take(doubtful).score(problem) + 1e-9
        best.put(doubtful[better], wide.take(better))
    return best
