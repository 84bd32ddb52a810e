"""One feed's problem, written for Gekko about a point.

Means and variances are written as functions: to second order in the step for `gekko`, which is
exact for quadratic models, and whole for `gekko-full`. What remains of a margin (dosing, rounding,
the change in process error, the limit itself) is written as its tangent at the point.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.gekko.solver import Programme, variable_names
from vitrify.formulation.margins import linear_margins, property_margins
from vitrify.formulation.problem import PENALTY, Problem
from vitrify.surrogates.algebra import Algebra, number
from vitrify.surrogates.quadratic import Quadratic

OBJECTIVE_SCALE = 1e3  # so that the solver's tolerance resolves the tie-break


def write_programme(problem: Problem, x: Floats, radius: float, *, whole: bool) -> Programme:
    """The variables are the step from `x` (1, chemicals), then the shortfall."""
    site, limits = problem.site, problem.site.property_limits
    algebra, names = Algebra(), variable_names(x.shape[1] + 1)
    steps, slope = names[:-1], problem.glass_slope[0]
    properties, linear = property_margins(problem, x), linear_margins(problem, x)
    value, gradient, hessian = (part[0] for part in properties.models)
    gradient = gradient @ slope.T

    needed = sorted({*limits.property.tolist(), *limits.variance.tolist()})
    if whole:
        glass = [
            algebra.linear(row, steps, at)
            for row, at in zip(slope.T, problem.glass(x)[0], strict=True)
        ]
        written = {i: site.stack.surrogates[i].write(algebra, glass) for i in needed}
    else:
        local = {i: Quadratic(value[i], gradient[i], slope @ hessian[i] @ slope.T) for i in needed}
        written = {i: function.write(algebra, steps) for i, function in local.items()}

    margins = np.concatenate([properties.value[0], linear.value[0]]) + problem.slack[0]
    tangents = np.column_stack(
        [np.vstack([properties.jacobian[0], linear.jacobian[0]]), problem.give]
    )
    constraints = []
    for row in np.flatnonzero(np.isfinite(margins)):
        if row >= len(limits.names):
            constraints.append(f"{algebra.linear(tangents[row], names, margins[row])}>=0")
            continue
        mean, variance, sign = limits.property[row], limits.variance[row], limits.sign[row]
        multiplier, half_width = problem.level.model[mean] ** 2, properties.half_width[0, row]
        process = max(half_width**2 - multiplier * value[variance], 1e-18)
        width = f"sqrt({number(multiplier)}*{written[variance]}+{number(process)})"
        tangents[row, :-1] -= sign * gradient[mean] - multiplier * gradient[variance] / (
            2 * half_width
        )
        rest = algebra.linear(tangents[row], names, margins[row] - sign * value[mean] + half_width)
        constraints.append(f"{rest}{'+' if sign > 0 else '-'}{written[mean]}-{width}>=0")

    pull = problem.tie_break_slope[0] + problem.tie_break_hessian[0] @ x[0] - problem.objective[0]
    cost = Quadratic(0, pull, problem.tie_break_hessian[0]).write(algebra, steps)
    give = np.array(problem.give)
    shortfall = np.max(-margins[give > 0] / give[give > 0], initial=0)
    return Programme(
        start=np.append(np.zeros_like(x[0]), shortfall),
        lower=np.append(np.maximum(-x[0], -radius), 0),
        upper=np.append(np.minimum(problem.most[0] - x[0], radius), 1e6),
        intermediates=algebra.lines,
        constraints=constraints,
        objective=f"{OBJECTIVE_SCALE}*({cost}+{PENALTY}*{names[-1]})",
    )
