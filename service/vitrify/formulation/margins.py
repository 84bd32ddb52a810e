"""The margin of every limit of a problem, with the derivatives that smooth engines need.

A margin has three allowances taken off it:

    the interval    sqrt(q² · model variance + z² · process variance)
    dosing          Σ tolerance · dose · |∂margin / ∂dose|
    rounding        Σ half a scale step · |∂margin / ∂dose|

The process variance is first order in the errors of analysis, transfer, assay and retention.
Jacobians hold |∂margin / ∂dose| fixed: its change is second order in the dosing tolerance.
"""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, WASTE
from vitrify.formulation.problem import Problem
from vitrify.surrogates.stack import Hessians


class Tangent(NamedTuple):
    value: Floats
    """(feeds, limits), without the problem's slack."""
    jacobian: Floats
    """(feeds, limits, chemicals)"""


class PropertyMargins(NamedTuple):
    value: Floats
    jacobian: Floats
    hessians: Hessians
    """Of the site's stack of means and variances, at this glass."""
    by_variance: Floats
    """(feeds, limits, columns): the gradient of half the squared width of the model's interval."""
    half_width: Floats
    """(feeds, limits)"""


def property_margins(problem: Problem, x: Floats) -> PropertyMargins:
    site, limits, level = problem.site, problem.site.property_limits, problem.level
    count, mass, oxides = len(limits.sign), site.columns.mass, problem.oxides.mT
    shares = problem.shares(x)
    glass = np.matvec(oxides, shares)
    values, gradients, hessians = site.stack.expand(glass)
    limit, limit_gradient = limits.at(glass[:, None])

    # For each limit `gap` is the gradient of mean - limit, and `widening` that of half width² / 2.
    value, gradient = values @ level.to_limits.T, level.to_limits @ gradients
    gap, widening, squared_width = gradient[:, :count], gradient[:, count:], 2 * value[:, count:]
    by_variance = widening.copy()
    gap -= limit_gradient
    gap -= np.matvec(gap, glass)[:, :, None] * mass  # adding a column dilutes the others
    direct: Floats | float = 0.0
    if problem.has_process_error:
        retained = gap + limits.batched[:, None] * limit_gradient if site.retention_varies else None
        direct, shift = _process(problem, shares, glass, gap, retained)
        squared_width += np.matvec(direct, shares)
        # The error's effect also changes because the mean's gradient does.
        gain = (shift @ mass)[:, :, None]
        widening += hessians.times(limits.property, shift - gain * glass[:, None])
        widening -= gain * gap

    half_width = np.sqrt(squared_width + 1e-24)
    value = limits.sign * (value[:, :count] - limit) - half_width
    effects = gradient @ oxides
    by_source = limits.sign[:, None] * effects[:, :count]
    by_source -= (effects[:, count:] + direct) / half_width[:, :, None]
    by_source -= np.matvec(by_source, shares)[:, :, None]
    return PropertyMargins(*_dosed(problem, x, value, by_source), hessians, by_variance, half_width)


def property_curvature(problem: Problem, margins: PropertyMargins, weights: Floats) -> Floats:
    """The Hessian of -Σ weight · margin, leaving out the small curvature of the allowances."""
    sign, widening = problem.site.property_limits.sign, margins.by_variance
    per_width = weights / margins.half_width
    factors = np.concatenate([-sign * weights, per_width], axis=1) @ problem.level.to_limits
    curvature = margins.hessians.summed(factors)
    curvature -= (widening * (per_width / margins.half_width**2)[:, :, None]).mT @ widening
    return problem.glass_slope @ curvature @ problem.glass_slope.mT


def linear_margins(problem: Problem, x: Floats) -> Tangent:
    """All other limits. They are affine in x, unless assays or retention have errors.

    With such errors they are concave, so that no point that breaks the tangent meets the limit.
    """
    limits, shares = problem.site.linear_limits, problem.shares(x)
    by_source = limits.weights @ problem.oxides.mT
    if problem.has_process_error:
        at = np.maximum(shares, 1e-9)  # the root has no slope at zero
        retained = (
            limits.weights * limits.retained[:, None] if problem.site.retention_varies else None
        )
        direct, _ = _process(
            problem, at, np.vecmat(shares, problem.oxides), limits.weights, retained
        )
        by_source -= direct / np.sqrt(np.abs(np.matvec(direct, at)) + 1e-40)[:, :, None]
    value, jacobian = _dosed(problem, x, np.matvec(by_source, shares), by_source)
    amounts = problem.amount_origin + np.matvec(problem.amount_slope, x)
    return Tangent(
        np.concatenate([value, amounts], axis=1),
        np.concatenate([jacobian, problem.amount_slope], axis=1),
    )


def _process(
    problem: Problem, shares: Floats, glass: Floats, gradient: Floats, by_retention: Floats | None
) -> tuple[Floats, Floats]:
    """Half the derivatives of z² · process variance, for figures with these gradients.

    They are taken by each source's share, and by the gradient itself. The first, times the shares,
    is z² · variance.
    """
    squared, waste = problem.level.process**2, shares[:, :1]
    shift = gradient * (problem.analysis_variance * (squared * waste))[:, None]
    direct = np.zeros((*shift.shape[:2], shares.shape[1]))
    direct[:, :, WASTE] = np.vecdot(shift, gradient)
    shift *= waste[:, :, None]
    if problem.source_variance.any():
        by_source = gradient @ problem.oxides.mT
        weighted = by_source * (squared * problem.source_variance * shares)[:, None]
        direct += weighted * by_source
        shift += (weighted * shares[:, None]) @ problem.oxides
    if by_retention is not None:
        weighted = by_retention * (squared * problem.site.columns.retention_rsd**2 * glass)[:, None]
        direct += (weighted * by_retention) @ problem.oxides.mT
        shift += weighted * glass[:, None]
    return direct, shift


def _dosed(problem: Problem, x: Floats, value: Floats, by_source: Floats) -> Tangent:
    """Take dosing and rounding off margins that change by `by_source` as each source is added."""
    by_dose = by_source[:, :, CHEMICALS]
    by_rounding = np.abs(by_dose - by_source[:, :, :1] * problem.waste_displaced[:, None])
    rounding = np.matvec(by_rounding, problem.rounding_kg)
    allowance = np.abs(by_dose) * problem.site.dosing_tolerance
    allowance += rounding[:, :, None] * problem.per_kg_slope[:, None]
    return Tangent(
        value - np.matvec(allowance, x) - rounding * problem.per_kg_origin[:, None],
        by_source @ problem.shares_slope.mT - allowance,
    )
