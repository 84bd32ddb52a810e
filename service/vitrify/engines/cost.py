"""The least cost of a batch, by engines whose objective is linear (Dinkelbach, 1967)."""

from collections.abc import Callable

import numpy as np

from vitrify.engines.solution import Solution
from vitrify.formulation.problem import Problem

MOST_ROUNDS = 5
WORTH_A_ROUND = 1e-5


def settle(problem: Problem, solve: Callable[[Problem], Solution]) -> Solution:
    """Solve, and for a cost go on solving along its slope at the answer, while that pays."""
    best = solve(problem)
    if problem.unit_cost is None:
        return best
    # With a fixed mass of glass the cost is linear, and is already at its least.
    rows = np.flatnonzero(best.is_feasible & (np.abs(problem.per_kg_slope) > 1e-18).any(axis=1))
    for _ in range(MOST_ROUNDS):
        if not rows.size:
            break
        own, x = problem.take(rows), best.x[rows]
        found = solve(own.priced_at(x))
        best.cut_short[rows] |= found.cut_short
        pays = found.is_feasible & (own.merit(found.x) > own.merit(x) + WORTH_A_ROUND)
        rows = rows[pays]
        best.put(rows, found.take(pays))
    return best
