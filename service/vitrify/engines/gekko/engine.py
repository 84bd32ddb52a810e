"""Engines `gekko` and `gekko-full`: solve, write the problem again at the answer, until still."""

import logging
import time

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.gekko.programme import write_programme
from vitrify.engines.gekko.solver import SolverError, minimise
from vitrify.engines.solution import Solution
from vitrify.engines.trust import next_radius
from vitrify.formulation.problem import Problem

MOST_ROUNDS = 12
STILL = 2e-4

_log = logging.getLogger(__name__)


def solve(problem: Problem, starts: Floats, deadline: float, *, whole: bool = False) -> Solution:
    """A feed at a time, each from its row of `starts`. `deadline` is on `time.monotonic`."""
    found = Solution.failed(problem)
    for row in np.arange(len(problem))[:, None]:
        try:
            found.x[row], found.shortfall[row] = _settle(
                problem.take(row), starts[row], deadline, whole
            )
        except SolverError as error:
            _log.warning("%s", error)
    return found


def _settle(problem: Problem, x: Floats, deadline: float, whole: bool) -> tuple[Floats, float]:
    x = np.clip(x, 0, problem.most)
    radius, last_step = np.ones(1), np.zeros_like(x)
    for _ in range(MOST_ROUNDS):
        if (time_left_s := deadline - time.monotonic()) <= 0:
            raise SolverError("Gekko ran out of time")
        answer = minimise(write_programme(problem, x, radius[0], whole=whole), time_left_s)
        step = answer[None, :-1]
        x = np.clip(x + step, 0, problem.most)
        if np.abs(step).max() < STILL:
            return x, answer[-1]
        radius, last_step = next_radius(radius, step, last_step), step
    raise SolverError(f"Gekko's answer still moved after {MOST_ROUNDS} rounds")
