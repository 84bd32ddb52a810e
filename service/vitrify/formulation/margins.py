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
from vitrify.surrogates.base import Expansion


class Tangent(NamedTuple):
    value: Floats
    """(feeds, limits), without the problem's slack."""
    jacobian: Floats
    """(feeds, limits, chemicals)"""


class PropertyMargins(NamedTuple):
    value: Floats
    jacobian: Floats
    models: Expansion
    """The site's stack of means and variances at this glass."""
    half_width: Floats
    """(feeds, limits)"""


def property_margins(problem: Problem, x: Floats) -> PropertyMargins:
    site, limits = problem.site, problem.site.property_limits
    shares, glass = problem.shares(x), problem.glass(x)
    models = site.stack.expand(glass)
    means, variances = limits.property, limits.variance
    limit, limit_gradient = limits.at(glass[:, None])
    multiplier = problem.level.model[means] ** 2

    # Gradients along the glasses that sum to 1: `gap` of mean - limit, `widening` of width² / 2.
    gradient = models.gradient
    gap = gradient.take(means, axis=1) - limit_gradient
    gap_offset = np.matvec(gap, glass)[:, :, None]
    gap -= gap_offset * site.columns.mass
    gap_by_source = gap @ problem.oxides.mT
    squared_width = multiplier * models.value.take(variances, axis=1)
    widening = gradient.take(variances, axis=1) * (multiplier / 2)[:, None]
    direct: Floats | float = 0.0
    if problem.has_process_error:
        retained = gap + limits.batched[:, None] * limit_gradient if site.retention_varies else None
        variance, direct, shift = _process(problem, shares, glass, gap, gap_by_source, retained)
        # The error's effect also changes because the mean's gradient does.
        gain = (shift @ site.columns.mass)[:, :, None]
        hessian = site.limit_hessians(models)
        turn = np.matvec(hessian, shift - gain * glass[:, None]) - gain * gap
        squared_width += problem.level.process**2 * variance
        widening += problem.level.process**2 * turn
        direct = problem.level.process**2 * direct

    half_width = np.sqrt(np.maximum(squared_width, 1e-24))
    value = limits.sign * (models.value.take(means, axis=1) - limit) - half_width
    widening = (widening @ problem.oxides.mT + direct) / half_width[:, :, None]
    by_source = limits.sign[:, None] * gap_by_source - widening
    by_source -= np.matvec(by_source, shares)[:, :, None]  # adding a source dilutes the rest
    return PropertyMargins(*_dosed(problem, x, value, by_source), models, half_width)


def property_curvature(problem: Problem, margins: PropertyMargins, weights: Floats) -> Floats:
    """The Hessian of -Σ weight · margin, leaving out the small curvature of the allowances."""
    limits, models = problem.site.property_limits, margins.models
    stretch = problem.level.model[limits.property] ** 2 / (2 * margins.half_width)
    factors = np.concatenate([-weights * limits.sign, weights * stretch], axis=1) @ limits.to_stack
    size = models.hessian.shape[-1]
    hessians = models.hessian.reshape(*models.hessian.shape[:2], -1)
    summed = factors @ hessians[0] if len(hessians) == 1 else np.vecmat(factors, hessians)
    widening = models.gradient.take(limits.variance, axis=1) * stretch[:, :, None]
    flattening = (widening * (weights / margins.half_width)[:, :, None]).mT @ widening
    curvature: Floats = summed.reshape(-1, size, size) - flattening
    return problem.glass_slope @ curvature @ problem.glass_slope.mT


def linear_margins(problem: Problem, x: Floats) -> Tangent:
    """All other limits. They are affine in x, unless assays or retention have errors.

    With such errors they are concave, so that no point that breaks the tangent meets the limit.
    """
    limits = problem.site.linear_limits
    shares = problem.shares(x)
    by_source = limits.weights @ problem.oxides.mT
    if problem.has_process_error:
        retained = (
            limits.weights * limits.retained[:, None] if problem.site.retention_varies else None
        )
        at = np.maximum(shares, 1e-9)  # the root has no slope at zero
        variance, direct, _ = _process(
            problem, at, problem.glass(x), limits.weights, by_source, retained
        )
        by_source -= (
            problem.level.process * direct / np.sqrt(np.maximum(variance, 1e-40))[:, :, None]
        )
    value, jacobian = _dosed(problem, x, np.matvec(by_source, shares), by_source)
    amounts = problem.amount_origin + np.matvec(problem.amount_slope, x)
    return Tangent(
        np.concatenate([value, amounts], axis=1),
        np.concatenate([jacobian, problem.amount_slope], axis=1),
    )


def _process(
    problem: Problem,
    shares: Floats,
    glass: Floats,
    gradient: Floats,
    by_source: Floats,
    by_retention: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """The process variance of figures with these gradients, and half its derivatives.

    They are taken by each source's share, and by the gradient itself.
    """
    waste = shares[:, :1]
    shift = gradient * (problem.analysis_variance * waste)[:, None]
    analysis = np.vecdot(shift, gradient)
    shift *= waste[:, :, None]
    weighted = by_source * (problem.source_variance * shares)[:, None]
    direct = weighted * by_source
    direct[:, :, WASTE] += analysis
    shift += (weighted * shares[:, None]) @ problem.oxides
    if by_retention is not None:
        weighted = by_retention * (problem.site.columns.retention_rsd**2 * glass)[:, None]
        direct += (weighted * by_retention) @ problem.oxides.mT
        shift += weighted * glass[:, None]
    return np.matvec(direct, shares), direct, shift


def _dosed(problem: Problem, x: Floats, value: Floats, by_source: Floats) -> Tangent:
    """Take dosing and rounding off margins that change by `by_source` as each source is added."""
    by_dose = by_source[:, :, CHEMICALS]
    dosing = np.abs(by_dose) * problem.site.dosing_tolerance
    by_rounding = np.abs(by_dose - by_source[:, :, :1] * problem.waste_displaced[:, None])
    rounding = np.matvec(by_rounding, problem.rounding_kg)[:, :, None]
    allowance = dosing + rounding * problem.per_kg_slope[:, None]
    return Tangent(
        value - np.matvec(allowance, x) - rounding[:, :, 0] * problem.per_kg_origin[:, None],
        by_source @ problem.shares_slope.mT - allowance,
    )
