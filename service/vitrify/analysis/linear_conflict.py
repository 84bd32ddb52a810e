"""A proof that there is no recipe, from the limits that need no model."""

from itertools import compress

import numpy as np

from vitrify.formulation.margins import linear_margins
from vitrify.formulation.problem import Problem

_INFEASIBLE = 2  # SciPy's status


def linear_conflict(problem: Problem) -> tuple[str, ...]:
    """For one feed: linear limits that no mix meets, none of which can be spared. Or none.

    Far past a limit, the engines' programmes are too ill-conditioned to solve. These margins are
    concave, so a tangent that cannot be met is a proof.
    """
    from scipy.optimize import linprog

    x = problem.scattered_starts(1)[:, 0]
    value, jacobian = (each[0] for each in linear_margins(problem, x))
    at_origin, kept = value - jacobian @ x[0], np.ones(len(value), bool)
    bounds = [(0, most) for most in problem.most[0].tolist()]

    def conflicts() -> bool:
        found = linprog(np.zeros(len(bounds)), -jacobian[kept], at_origin[kept], bounds=bounds)
        return bool(found.status == _INFEASIBLE)

    if not (np.isfinite(at_origin).all() and conflicts()):
        return ()
    for row in range(len(kept) - 1):  # the last, that some waste remains, always applies
        kept[row] = False
        kept[row] = not conflicts()
    return tuple(compress(problem.limit_names[-len(kept) : -1], kept))
