"""Any problem on smooth models, by local searches: with discrete choices, or for the least cost."""

from functools import partial

import numpy as np

from vitrify.engines.branching.search import choose
from vitrify.engines.cost import settle
from vitrify.engines.solution import Solution
from vitrify.engines.sqp import engine as sqp
from vitrify.formulation.problem import Problem
from vitrify.formulation.site import Site


def solve(problem: Problem, deadline: float = np.inf) -> Solution:
    return settle(problem, partial(_for_linear_objective, deadline=deadline))


def _for_linear_objective(problem: Problem, deadline: float) -> Solution:
    relaxed = sqp.solve(problem)
    return relaxed if problem.discrete is None else choose(problem, relaxed, deadline)


def require_smooth(site: Site) -> None:
    site.require_smooth("this engine")
