"""Engines `gekko` and `gekko-full`: solve, write the problem again at the answer, until still."""

import logging
import time

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.gekko.probe import probe_solver
from vitrify.engines.gekko.programme import write_programme
from vitrify.engines.gekko.solver import SolverError, minimise
from vitrify.engines.solution import Solution
from vitrify.engines.trust import next_radius
from vitrify.errors import UnavailableError
from vitrify.formulation.problem import Problem
from vitrify.surrogates.algebra import Space

MOST_ROUNDS = 16
STILL, STILL_IF_WHOLE = 2e-4, 5e-5  # a cross-check can afford another round
WARM_RADIUS, COLD_RADIUS = 1e-3, 0.1
COLD_STARTS = 3
UNUSED = 2e-6  # an interior-point solver stops just short of a dose of zero

_log = logging.getLogger(__name__)


def solve(
    problem: Problem,
    guess: Solution,
    deadline: float,
    *,
    whole: bool = False,
    space: Space = "reduced",
) -> Solution:
    """A feed at a time: from its `guess`, or from fixed starts where that is a failure.

    `deadline` is on `time.monotonic`. `space` is how networks are written, if they are `whole`.
    """
    problem.site.require_smooth("Gekko")
    best = Solution.failed(problem)
    for row in np.arange(len(problem))[:, None]:
        own, starts, radius = problem.take(row), guess.x[row], WARM_RADIUS
        if np.isinf(guess.shortfall[row]):
            starts, radius = own.scattered_starts(COLD_STARTS)[0], COLD_RADIUS
        for start in starts:
            try:
                found = _settle(own, start[None], np.array([radius]), deadline, whole, space)
            except (SolverError, UnavailableError) as error:
                _log.warning("%s", error)
                continue
            if found.score(own) > best.take(row).score(own):
                best.put(row, found)
    return best


def _settle(
    problem: Problem, x: Floats, radius: Floats, deadline: float, whole: bool, space: Space
) -> Solution:
    last_step = np.zeros_like(x)
    for _ in range(MOST_ROUNDS):
        if (time_left_s := deadline - time.monotonic()) <= 0:
            raise SolverError("Gekko ran out of time")
        programme = write_programme(problem, x, radius[0], whole=whole, space=space)
        answer = minimise(programme, probe_solver(whole), time_left_s)[: x.shape[1] + 1]
        step = answer[None, :-1]
        x = np.clip(x + step, 0, problem.most)
        x[x < UNUSED] = 0
        if np.abs(step).max() < (STILL_IF_WHOLE if whole else STILL):
            return Solution(x, answer[-1:], np.zeros_like(problem.slack))
        radius, last_step = next_radius(radius, step, last_step), step
    raise SolverError(f"Gekko's answer still moved after {MOST_ROUNDS} rounds")
