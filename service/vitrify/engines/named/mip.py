"""Engine `mip`."""

from vitrify.engines.catalogue import Engine
from vitrify.engines.checked import check
from vitrify.engines.outcomes import outcomes_of
from vitrify.engines.solution import Solution
from vitrify.engines.task import Task
from vitrify.extras import require
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.problem import Problem
from vitrify.formulation.site import Site


def answer(task: Task) -> list[Outcome]:
    from vitrify.engines.mip import engine as mip

    def solve(problem: Problem, guess: Solution) -> Solution:
        relu = task.options.relu or "big-m"
        return mip.solve(
            problem,
            guess,
            task.deadline,
            relu=relu,
            effort=task.effort,
            least_loading=task.demands.min_waste_loading,
        )

    found = solve(task.problem, Solution.failed(task.problem))
    return outcomes_of(task, check(task.problem, task.charge, task.demands, found, solve), "mip")


def _require(_: Site) -> None:
    require("mip", "omlt", "pyomo", "highspy")


ENGINE = Engine(answer, _require, feeds_at_once=1, chunk_rows=1)
