"""One feed's problem, written for Gekko about a point.

The variables are the step from the point, the shortfall, and in full space the networks' units.
Gekko's time goes into reading and differentiating text, so a limit that no step within the trust
radius can reach is left out.
"""

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.gekko.solver import Programme, variable_names
from vitrify.formulation.margins import (
    PropertyMargins,
    linear_margins,
    property_curvature,
    property_margins,
)
from vitrify.formulation.problem import PENALTY, Problem
from vitrify.surrogates.algebra import Algebra, Space, TooLargeToWriteError, number
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.quadratic import Quadratic

LONGEST_LINE = 12_000
OBJECTIVE_SCALE = 1e3  # so that the solver's tolerance resolves the tie-break


def write_programme(
    problem: Problem, x: Floats, radius: float, *, whole: bool, space: Space = "reduced"
) -> Programme:
    """Property margins are written to second order about `x` (1, chemicals), or `whole`."""
    names, give = variable_names(x.shape[1] + 1), np.array(problem.give)
    properties, linear = property_margins(problem, x), linear_margins(problem, x)
    margins = np.concatenate([properties.value[0], linear.value[0]]) + problem.slack[0]
    tangents = np.column_stack([np.vstack([properties.jacobian[0], linear.jacobian[0]]), give])
    lower, upper = np.maximum(-x[0], -radius), np.minimum(problem.most[0] - x[0], radius)
    worst = margins + np.minimum(tangents[:, :-1] * lower, tangents[:, :-1] * upper).sum(axis=1)
    # Curvature does not move the point at which the rounds settle, so unused chemicals need none.
    curved = np.outer(x[0] > 0, x[0] > 0)

    modelled = problem.site.first_linear
    algebra = Algebra(space, len(names))
    writer = _WholeWriter(algebra, problem, x, properties) if whole else None
    margin_texts = []
    for row in np.flatnonzero(np.isfinite(margins)).tolist():
        if writer and row < len(problem.site.typical_sd):
            margin_texts.append(writer.margin(row, margins[row], tangents[row]))
        elif worst[row] <= 0:
            hessian = None
            if row < modelled:
                hessian = (
                    -property_curvature(problem, properties, np.eye(modelled)[[row]])[0] * curved
                )
            margin_texts.append(_polynomial(algebra, names, margins[row], tangents[row], hessian))

    pull = problem.tie_break_slope[0] + problem.tie_break_hessian[0] @ x[0] - problem.objective[0]
    tie_break = problem.tie_break_hessian[0] * (curved | np.eye(len(curved), dtype=bool))
    cost = _polynomial(
        algebra, names, 0, OBJECTIVE_SCALE * np.append(pull, PENALTY), OBJECTIVE_SCALE * tie_break
    )
    shortfall = np.max(-margins[give > 0] / give[give > 0], initial=0)
    units = np.zeros(len(algebra.equations))
    return Programme(
        start=np.concatenate([np.zeros_like(lower), [shortfall], units]),
        lower=np.concatenate([lower, [0], units - 1e6]),
        upper=np.concatenate([upper, [1e6], units + 1e6]),
        intermediates=algebra.lines,
        constraints=[*algebra.equations, *(f"{text}>=0" for text in margin_texts)],
        objective=cost,
    )


def _polynomial(
    algebra: Algebra, names: list[str], constant: float, slope: Floats, hessian: Floats | None
) -> str:
    """constant + slope · v + v' hessian v / 2."""
    terms = [f"{constant:.12g}"]
    upper = None if hessian is None else (2 * np.triu(hessian) - np.diag(hessian.diagonal())) / 2
    for index, (name, first) in enumerate(zip(names, slope.tolist(), strict=True)):
        row = upper[index].tolist() if upper is not None and index < len(upper) else []
        second = "".join(
            f"{weight:+.5g}*{other}" for weight, other in zip(row, names, strict=False) if weight
        )
        if second:
            terms.append(f"{name}*({first:.12g}{second})")
        elif first:
            terms.append(f"{first:.12g}*{name}")
    text = "+".join(terms).replace("+-", "-")
    # Named parts are slower to differentiate, so they are kept for what would not fit on a line.
    return text if len(text) < LONGEST_LINE else algebra.total(map(algebra.define, terms))


def _write(surrogate: Surrogate, algebra: Algebra, glass: list[str], at: Floats) -> str:
    """In full or, for the variance of a large process, to second order about the glass `at`."""
    try:
        return surrogate.write(algebra, glass)
    except TooLargeToWriteError:
        (value,), (gradient,), (hessian,) = surrogate.expand(at)
        steps = [algebra.linear([1], [name], -own) for name, own in zip(glass, at[0], strict=True)]
        return Quadratic(value, gradient, hessian).write(algebra, steps)


class _WholeWriter:
    """Margins with each surrogate written out in full.

    What remains of a margin (dosing, rounding, the limit itself, the change in process error) is
    written as its tangent at the point. The regions and the chance are written to second order.
    """

    def __init__(
        self, algebra: Algebra, problem: Problem, x: Floats, properties: PropertyMargins
    ) -> None:
        self.algebra, self._problem, self._properties = algebra, problem, properties
        self._names = variable_names(x.shape[1] + 1)
        site, slopes = problem.site, problem.glass_slope[0].T
        glass = [
            self.algebra.linear(slope, self._names[:-1], at)
            for slope, at in zip(slopes, problem.glass(x)[0], strict=True)
        ]
        values, gradients = site.stack.slope(problem.glass(x))
        self._value, self._gradient = values[0], gradients[0] @ slopes
        needed = {*site.property_limits.property.tolist(), *site.property_limits.variance.tolist()}
        self._written = {
            i: _write(site.stack.surrogates[i], algebra, glass, problem.glass(x))
            for i in sorted(needed)
        }

    def margin(self, row: int, margin: float, tangent: Floats) -> str:
        limits, value, gradient = self._problem.site.property_limits, self._value, self._gradient
        mean, variance, sign = limits.property[row], limits.variance[row], limits.sign[row]
        multiplier = self._problem.level.reach[row] ** 2
        half_width = self._properties.widths[0, row]
        process = max(half_width**2 - multiplier * value[variance], 1e-18)
        width = f"sqrt({number(multiplier)}*{self._written[variance]}+{number(process)})"
        own_slope = sign * gradient[mean] - multiplier * gradient[variance] / (2 * half_width)
        rest = self.algebra.linear(
            tangent - np.append(own_slope, 0), self._names, margin - sign * value[mean] + half_width
        )
        return f"{rest}{'+' if sign > 0 else '-'}{self._written[mean]}-{width}"
