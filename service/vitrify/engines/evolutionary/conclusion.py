"""From the end of a search to its outcome, with a local polish if the models are smooth."""

from functools import partial

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.branching.search import choose
from vitrify.engines.checked import check
from vitrify.engines.cost import settle
from vitrify.engines.evolutionary.evolution import Plan, State
from vitrify.engines.evolutionary.fitness import Fitness
from vitrify.engines.outcomes import outcomes_of
from vitrify.engines.solution import TOLERATED_SHORTFALL, Solution
from vitrify.engines.sqp.descent import descend
from vitrify.engines.task import Task
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.problem import Problem

MOST_POLISHED = 64


def conclude(task: Task, state: State) -> Outcome:
    problem, charge, demands = task.problem, task.charge, task.demands
    judged = Fitness(task).judge(np.vstack([state.champion, state.genes]))
    missed = judged.shortfalls[:1]
    shortfall = np.where(missed.any(), missed.sum(axis=1) + 2 * TOLERATED_SHORTFALL, 0)
    champion = Solution(judged.x[:1].copy(), shortfall, np.sign(missed))
    best = check(problem, charge, demands, champion, lambda _, same: same)
    cut_short = state.generation < Plan.of(task).generations
    if problem.site.smooth:
        starts = judged.x[judged.ranking()[:MOST_POLISHED]]

        def polish(own: Problem, _: Solution | None = None) -> Solution:
            return settle(own, partial(_polish, starts=starts, deadline=task.deadline))

        polished = check(problem, charge, demands, polish(problem), polish)
        gains = problem.merit(polished.solution.x) > problem.merit(champion.x)
        cut_short |= bool(polished.solution.cut_short[0])
        if not best.passes[0] or (polished.passes[0] and gains[0]):
            best = polished
    best.solution.cut_short[:] = cut_short
    (outcome,) = outcomes_of(task, best, "evolutionary")
    if outcome.status == "infeasible":
        outcome.message = f"as far as the search found, {outcome.message}"
    return outcome


def _polish(problem: Problem, starts: Floats, deadline: float) -> Solution:
    """The best end of a local search from each start. Discrete choices are then made again."""
    each = problem.take(np.zeros(len(starts), np.intp))
    found = descend(each, starts[:, None])
    best = found.take(found.score(each).argmax(axis=0, keepdims=True))
    return best if problem.discrete is None else choose(problem, best, deadline)
