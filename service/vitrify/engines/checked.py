"""An engine's proposals, rounded to the scale and put through the independent check."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.engines.solution import Solution
from vitrify.formulation.charge import Charge
from vitrify.formulation.check import Assessment, assess
from vitrify.formulation.demands import Demands
from vitrify.formulation.problem import Problem

MOST_ATTEMPTS = 4


@dataclass(frozen=True, eq=False)
class Checked:
    problem: Problem
    """With any further slack that the check showed to be needed."""
    solution: Solution
    doses_kg: Floats
    assessment: Assessment
    passes: Flags


def spare(problem: Problem, demands: Demands, assessment: Assessment) -> Floats:
    """The check's margins, less the room that the request asks for."""
    margins, typical_sd = assessment.margins.copy(), problem.site.typical_sd
    margins[:, : len(typical_sd)] -= demands.margin_sd * typical_sd
    return margins


def check(
    problem: Problem,
    charge: Charge,
    demands: Demands,
    found: Solution,
    solve_again: Callable[[Problem, Solution], Solution],
) -> Checked:
    """Where a limit is missed, as with coarse dosing and curved models, aim inside it and retry."""
    if charge.inventory_kg.any():
        # A batch that is acceptable as it stands needs nothing, whatever the solvers' cushions.
        as_it_stands = assess(problem.site, charge, np.zeros_like(found.x), demands.level)
        complete = as_it_stands.passes & (spare(problem, demands, as_it_stands) >= 0).all(axis=1)
        found.x[complete], found.shortfall[complete] = 0, 0
    for attempts_left in reversed(range(MOST_ATTEMPTS)):
        doses_kg = problem.doses_kg(found.x)
        with np.errstate(all="ignore"):  # a failed row holds nonsense, and NaN does not pass
            assessment = assess(problem.site, charge, doses_kg, demands.level)
        in_stock = doses_kg * (1 + problem.site.dosing_tolerance) <= demands.stock_kg * (1 + 1e-9)
        passes = found.is_feasible & assessment.passes & in_stock.all(axis=1)
        if demands.margin_sd:
            passes &= (spare(problem, demands, assessment) >= 0).all(axis=1)
        if demands.discrete:
            passes &= ~demands.discrete.broken(doses_kg).any(axis=1)
        missed = np.flatnonzero(found.is_feasible & ~passes)
        if not missed.size or not attempts_left:
            break
        slack = problem.slack.copy()
        margins = np.nan_to_num(spare(problem, demands, assessment)[missed], posinf=0)
        slack[missed, : margins.shape[1]] += np.where(
            margins < 0, 1.5 * margins - problem.site.cushions, 0
        )
        problem = replace(problem, slack=slack)
        again = solve_again(problem.take(missed), found.take(missed))
        again.bound[:] = found.bound[missed]  # a bound on a stricter problem proves nothing
        again.cut_short[:] |= found.cut_short[missed]
        found.put(missed, again)
    return Checked(problem, found, doses_kg, assessment, passes)
