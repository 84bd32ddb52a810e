"""Checked proposals as outcomes: a recipe, or the reason that there is none."""

import math
from itertools import compress

import numpy as np

from vitrify.arrays import Flags
from vitrify.engines.checked import Checked, spare
from vitrify.engines.sqp import engine as sqp
from vitrify.engines.task import Task
from vitrify.engines.whole_steps import rounding_kg
from vitrify.formulation.check import BINDING_CUSHIONS
from vitrify.formulation.figures import batches
from vitrify.formulation.limits import LEAST_LOADING
from vitrify.formulation.margins import limits_that_hold
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.site import LINEAR_CUSHION

COARSE = 0.01  # rounding, as a share of the least glass that the batch can make


def outcomes_of(task: Task, checked: Checked, engine: str) -> list[Outcome]:
    site, demands, solution = task.problem.site, task.demands, checked.solution
    if task.may_bind is not None:
        checked.assessment.binding[~task.may_bind] = False
    with np.errstate(all="ignore"):
        records = batches(
            site,
            task.feeds,
            task.analyses,
            checked.doses_kg,
            checked.assessment,
            demands.level,
            demands.price_per_kg,
        )
    names, binding = _limit_names(task), _binding(task, checked).tolist()
    bounds, cut_short = solution.bound.tolist(), solution.cut_short.tolist()
    outcomes = []
    for row, (analysis, batch) in enumerate(zip(task.analyses, records, strict=True)):
        if checked.passes[row] and batch.waste_loading >= demands.min_waste_loading:
            outcome = Outcome("optimal", engine, batch, tuple(compress(names, binding[row])))
        else:
            outcome = _refusal(task, checked, row, engine)
        outcome.counted_as_others = analysis.counted_as_others
        outcome.taken_as_zero = analysis.taken_as_zero
        outcome.below_detection = task.feeds[row].below_detection
        outcome.cut_short, outcome.min_chance = cut_short[row], demands.level.min_chance
        outcome.loading_bound = bounds[row] if math.isfinite(bounds[row]) else None
        outcomes.append(outcome)
    return outcomes


def _limit_names(task: Task) -> tuple[str, ...]:
    problem, discrete = task.problem, task.demands.discrete
    return (
        (*problem.limit_names, *discrete.names(problem.site)) if discrete else problem.limit_names
    )


def _binding(task: Task, checked: Checked) -> Flags:
    problem, demands, found = task.problem, task.demands, checked.assessment
    amounts = problem.amount_origin + np.matvec(problem.amount_slope, checked.solution.x)
    columns = [found.binding, amounts + problem.slack[:, -amounts.shape[1] :] < LINEAR_CUSHION]
    if demands.margin_sd:
        near = spare(problem, demands, found) < BINDING_CUSHIONS * problem.site.cushions
        columns[0] = found.binding | near
    if demands.discrete:
        columns.append(demands.discrete.binding(checked.doses_kg))
    return np.hstack(columns)


def _refusal(task: Task, checked: Checked, row: int, engine: str) -> Outcome:
    solution, problem, demands = checked.solution, task.problem, task.demands
    if solution.cut_short[row]:
        return Outcome("failed", engine, message="the time ran out before a recipe was found")
    if np.isinf(solution.shortfall[row]):
        return Outcome("failed", engine, message="the solver found no answer")
    if solution.is_feasible[row] and not checked.passes[row]:
        return Outcome("failed", engine, message="no recipe passed the independent check")

    own = np.array([row])
    held = limits_that_hold(problem.take(own), solution.x[own], solution.prices[own])
    if not held.any():  # an engine without prices: the limits that its last try reached
        held[: len(problem.site.cushions)] = checked.assessment.binding[row]
    in_the_way = [*compress(problem.limit_names[:-1], held), *_choices_in_the_way(task, row)]
    listed = ", ".join(in_the_way) or "the limits"
    if checked.passes[row]:
        nearest = float(checked.assessment.waste_loading[row])
        in_the_way.append(LEAST_LOADING)
        message = (
            f"the waste loading can reach {nearest:.2%}, not the {demands.min_waste_loading:.2%} "
            f"required, because of {listed}"
        )
    else:
        nearest, message = None, f"no waste loading meets all of {listed}"
    if missing := list(compress(problem.site.plant.chemicals, demands.stock_kg == 0)):
        message += f", without {', '.join(missing)}"
    if demands.margin_sd:
        message += f", with a margin of {demands.margin_sd:g} standard deviations"
    if rounding_kg(problem)[row] * problem.per_kg_origin[row] > COARSE:
        message += "; the steps of the scales are coarse for so small a batch"
    limits = tuple(in_the_way)
    return Outcome(
        "infeasible", engine, None, limits, message=message, nearest_waste_loading=nearest
    )


def _choices_in_the_way(task: Task, row: int) -> tuple[str, ...]:
    """The discrete limits that are broken by the recipe there would be without them."""
    site, discrete = task.problem.site, task.demands.discrete
    if discrete is None:
        return ()
    if not site.smooth:
        return discrete.applied(site)
    problem = task.problem.take(np.array([row]))
    relaxed = sqp.solve(problem)
    if not relaxed.is_feasible[0] or problem.loading(relaxed.x)[0] < task.demands.min_waste_loading:
        return ()
    broken = discrete.broken(problem.exact_doses_kg(relaxed.x))[0]
    return tuple(compress(discrete.names(site), broken))
