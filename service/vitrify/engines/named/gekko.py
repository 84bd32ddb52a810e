"""Engine `gekko`. It starts from the answer of `sqp`, which stands if Gekko's is worse."""

import time
from functools import partial

import numpy as np

from vitrify.engines.branching.doses import as_chosen, in_terms_of
from vitrify.engines.catalogue import Engine
from vitrify.engines.checked import check
from vitrify.engines.gekko import engine as gekko
from vitrify.engines.gekko.probe import probe_solver
from vitrify.engines.named.sqp import LOCK_STEP_FEEDS, solve_and_check
from vitrify.engines.outcomes import outcomes_of
from vitrify.engines.smooth import require_smooth
from vitrify.engines.solution import AGREEMENT, Solution
from vitrify.engines.task import Task
from vitrify.engines.whole_steps import with_whole_steps
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.problem import Problem


def answer(task: Task, *, whole: bool = False) -> list[Outcome]:
    return with_whole_steps(partial(_answer, whole=whole), task)


def _answer(task: Task, whole: bool) -> list[Outcome]:
    direct = solve_and_check(task)
    outcomes = outcomes_of(task, direct, "sqp")
    refine = partial(_refine, task, whole)
    found = refine(direct.problem, direct.solution)
    checked = check(direct.problem, task.charge, task.demands, found, refine)
    gaps = checked.assessment.waste_loading - direct.assessment.waste_loading
    worse = task.problem.merit(found.x) < task.problem.merit(direct.solution.x) - AGREEMENT
    for row, own in enumerate(outcomes_of(task, checked, "gekko-full" if whole else "gekko")):
        both = checked.passes[row] and direct.passes[row]
        if own.status == "optimal" and not (both and worse[row]):
            outcomes[row], own.solver = own, probe_solver(whole)
        outcomes[row].engine_gap = float(gaps[row]) if both else None
        is_late = own.status == "failed" and time.monotonic() >= task.deadline
        outcomes[row].cut_short = is_late or bool(direct.solution.cut_short[row])
    return outcomes


def _refine(task: Task, whole: bool, problem: Problem, guess: Solution) -> Solution:
    """Gekko solves the continuous problem that is left by the discrete choices of `guess`."""
    space = task.options.space or "reduced"
    solve = partial(gekko.solve, deadline=task.deadline, whole=whole, space=space)
    problem = problem.priced_at(guess.x)
    if problem.discrete is None:
        return solve(problem, guess)
    found, rows = Solution.failed(problem), np.flatnonzero(guess.is_feasible)
    if rows.size:
        own, guess = problem.take(rows), guess.take(rows)
        refined = solve(as_chosen(own, own.doses_kg(guess.x)), guess)
        found.put(rows, in_terms_of(own, refined))
    return found


ENGINE = Engine(answer, require_smooth, LOCK_STEP_FEEDS, chunk_rows=8)
