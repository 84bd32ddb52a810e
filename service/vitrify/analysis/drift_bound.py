"""A proof that a recipe meets every limit for a whole box of feeds and doses.

It needs quadratic models, limits that are linear in the glass, and no process error but the drift.
A root lies under its tangent, so each margin is at least a quadratic in the glass. Its curvature
is bounded term by term. What is left is a ratio of sums that are linear in the drifts, whose sign
is settled exactly at a corner.
"""

import numpy as np

from vitrify.analysis.case import Case
from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, WASTE


def holds_throughout(case: Case, doses_kg: Floats, drift: Floats) -> bool:
    """True only if proven, for analytes within `drift` of their analysis, as a share of it."""
    site, charge, limits = case.site, case.charge, case.site.property_limits
    if (
        limits.curved
        or not site.smooth
        or not site.stack.is_quadratic
        or site.retention_varies
        or charge.source_rsd.any()
    ):
        return False
    amounts_kg = charge.amounts_kg(doses_kg[None])[0]
    held_kg = amounts_kg @ charge.sources[0]
    mass_kg = held_kg @ site.columns.mass
    glass = held_kg / mass_kg
    # What each drift and each dosing error, at its largest, adds to a kg of glass.
    shifts = (
        np.vstack(
            [
                amounts_kg[WASTE] * drift[:, None] * case.contributions,
                (doses_kg * site.dosing_tolerance)[:, None] * charge.sources[0, CHEMICALS],
            ]
        )
        / mass_kg
    )
    growth = shifts @ site.columns.mass
    moves = shifts - np.outer(growth, glass)

    (value,), (gradient,), (hessian, _) = site.stack.expand(glass[None])
    mean, variance, sign = limits.property, limits.variance, limits.sign
    half_width = case.demands.level.model[mean] * np.sqrt(value[variance])
    stretch = half_width / (2 * value[variance])
    limit, limit_gradient = limits.at(glass[None, None])
    slopes = (
        sign[:, None] * (gradient[mean] - limit_gradient) - stretch[:, None] * gradient[variance]
    )
    bends = (
        moves
        @ (sign[:, None, None] * hessian[mean] - stretch[:, None, None] * hessian[variance])
        @ moves.T
    )
    helpful = np.maximum(bends.diagonal(axis1=1, axis2=2), 0).sum(axis=1)
    loss = (np.abs(bends).sum(axis=(1, 2)) - helpful) / (2 * (1 - growth.sum()) ** 2)
    assured = sign * (value[mean] - limit[0]) - half_width - loss

    margins = np.append(assured, site.linear_limits.weights @ glass)
    effects = np.vstack([slopes, site.linear_limits.weights]) @ moves.T + np.outer(margins, growth)
    return bool((np.abs(effects).sum(axis=1) <= margins).all())
