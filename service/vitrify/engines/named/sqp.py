"""Engine `sqp`."""

import numpy as np

from vitrify.engines import smooth
from vitrify.engines.catalogue import Engine
from vitrify.engines.checked import Checked, check
from vitrify.engines.outcomes import outcomes_of
from vitrify.engines.solution import Solution
from vitrify.engines.sqp import engine as sqp
from vitrify.engines.task import Task
from vitrify.engines.whole_steps import with_whole_steps
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.problem import Problem

LOCK_STEP_FEEDS = 64  # enough to hide NumPy's overhead, few enough to stay in the cache


def solve_and_check(task: Task) -> Checked:
    def solve_again(problem: Problem, found: Solution) -> Solution:
        if problem.discrete is not None or problem.unit_cost is not None:
            return smooth.solve(problem, task.deadline)
        followed = sqp.follow(problem, found)
        if (lost := np.flatnonzero(~followed.is_feasible)).size:
            followed.put(lost, sqp.solve(problem.take(lost)))
        return followed

    found = smooth.solve(task.problem, task.deadline)
    return check(task.problem, task.charge, task.demands, found, solve_again)


def answer(task: Task) -> list[Outcome]:
    return with_whole_steps(lambda own: outcomes_of(own, solve_and_check(own), "sqp"), task)


ENGINE = Engine(answer, smooth.require_smooth, LOCK_STEP_FEEDS, chunk_rows=256)
