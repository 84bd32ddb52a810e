"""Recipes in whole steps of the scales, for batches so small that rounding costs loading.

A problem allows for the worst way in which every dose could be rounded. That is cheap, and loses
nothing that matters while the steps are fine. Where it does lose, each step is taken for a bag,
which needs no allowance, and the better of the two checked answers stands.
"""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.engines.cost import settle
from vitrify.engines.sqp import engine as sqp
from vitrify.engines.task import Task
from vitrify.formulation.charge import Charge
from vitrify.formulation.demands import Demands
from vitrify.formulation.discrete import Discrete
from vitrify.formulation.margins import limits_that_hold
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.posing import pose
from vitrify.formulation.problem import Problem
from vitrify.formulation.site import Site

FINE = 2e-4  # rounding, as a share of the glass. It costs about as much in loading
WORTH_A_SEARCH = 1e-3  # 0.1 wt% of loading: the search takes as long as hundreds of plain solves


def with_whole_steps(answer: Callable[[Task], list[Outcome]], task: Task) -> list[Outcome]:
    """The outcomes of `answer`, which must be able to choose among bags."""
    outcomes = answer(task)
    rows = _worth_a_search(task, outcomes)
    if not rows.size:
        return outcomes
    for row, stepped in zip(rows.tolist(), answer(_in_steps(task, rows)), strict=True):
        rounded = outcomes[row]
        # A search that ran out of time leaves open whether there is a recipe.
        is_open = stepped.cut_short and not rounded.batch
        if is_open or _rank(task, row, stepped) >= _rank(task, row, rounded):
            outcomes[row] = stepped
        outcomes[row].cut_short = stepped.cut_short or rounded.cut_short
    return outcomes


def rounding_kg(problem: Problem) -> Floats:
    """For each feed: the most glass that rounding all its doses can add or take."""
    glass_kg: Floats = (problem.glass_per_kg * problem.most) @ problem.site.resolution_kg / 2
    return glass_kg


def without_rounding(site: Site, charge: Charge, demands: Demands) -> Problem:
    """The problem with no allowance for rounding, in its margins or in its amounts."""
    exact = copy.copy(site)
    exact.resolution_kg = np.zeros_like(site.resolution_kg)
    return replace(pose(exact, charge, demands), site=site)


def _worth_a_search(task: Task, outcomes: list[Outcome]) -> Integers:
    """The feeds that would do notably better on scales with no steps."""
    per_kg = [
        1 / outcome.batch.glass_mass_kg if outcome.batch else waste_alone
        for outcome, waste_alone in zip(outcomes, task.problem.per_kg_origin.tolist(), strict=True)
    ]
    rows = np.flatnonzero(rounding_kg(task.problem) * per_kg > FINE)
    if not rows.size:
        return rows
    problem = without_rounding(task.problem.site, task.charge.take(rows), task.demands)
    ideal = problem.merit(settle(problem, sqp.solve).x)
    worth: Integers = rows[ideal >= [_to_beat(task, row, outcomes[row]) for row in rows.tolist()]]
    return worth


def _to_beat(task: Task, row: int, outcome: Outcome) -> float:
    to_beat = _merit(task, row, outcome) + WORTH_A_SEARCH
    return to_beat if outcome.batch else min(to_beat, task.demands.min_waste_loading)


def _rank(task: Task, row: int, outcome: Outcome) -> tuple[int, float]:
    return ("failed", "infeasible", "optimal").index(outcome.status), _merit(task, row, outcome)


def _merit(task: Task, row: int, outcome: Outcome) -> float:
    """That of its recipe. Without one, the loading that can be reached."""
    if (batch := outcome.batch) is None:
        return outcome.nearest_waste_loading or -np.inf
    problem = task.problem.take(np.array([row]))
    return float(problem.merit(problem.glass_per_kg * batch.additions_kg / batch.glass_mass_kg)[0])


def _in_steps(task: Task, rows: Integers) -> Task:
    """Its demands stay the user's own, so that no outcome speaks of bags that nobody asked for."""
    site, charge = task.problem.site, task.charge.take(rows)
    steps = Discrete.in_steps(task.demands.discrete, site)
    ideal = without_rounding(site, charge, task.demands)
    best = settle(ideal, sqp.solve)
    holding = [
        limits_that_hold(ideal.take(own), best.x[own], best.prices[own])[: len(site.cushions)]
        for own in np.arange(len(rows))[:, None]
    ]
    return replace(
        task,
        may_bind=np.array(holding),
        feeds=[task.feeds[row] for row in rows.tolist()],
        analyses=[task.analyses[row] for row in rows.tolist()],
        charge=charge,
        problem=without_rounding(site, charge, task.demands._replace(discrete=steps)),
    )
