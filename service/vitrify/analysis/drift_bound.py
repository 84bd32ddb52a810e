"""A proof that a recipe meets every limit for a whole box of feeds and doses.

It needs quadratic models, limits that are linear in the glass, and no process error but the drift.
A root lies under its tangent, so each margin is at least a quadratic in the glass. Its curvature
is bounded term by term. What is left is a ratio of sums that are linear in the drifts, whose sign
is settled exactly at a corner. The chance is bounded by each limit's least room in the whole box.
"""

import numpy as np

from vitrify.analysis.case import Case
from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, WASTE


def holds_throughout(case: Case, doses_kg: Floats, drift: Floats) -> bool:
    """True only if proven, for analytes within `drift` of their analysis, as a share of it."""
    site, charge, limits = case.site, case.charge, case.site.modelled_limits
    if (
        limits.curved
        or not site.smooth
        or not site.stack.is_quadratic
        or site.retention_varies
        or charge.source_rsd.any()
        or charge.heel_errors
        or charge.bounded_errors is not None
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
    level, count = case.demands.level, len(limits.names)
    (limit,), limit_gradient = limits.at(glass[None, None])
    mean, width, error = np.split(level.to_limits, 3)
    half_width = np.sqrt(2 * width @ value)
    distance = limits.sign[:, None] * mean
    stretch = 1 / np.maximum(half_width, 1e-300)
    # Each margin, each distance from a limit, and minus each variance of the error.
    mixes = np.vstack([distance - stretch[:, None] * width, distance, -2 * error])
    constants, slopes = mixes @ value, mixes @ gradient
    constants[: 2 * count] -= np.tile(limits.sign * limit, 2) + np.pad(half_width / 2, (0, count))
    slopes[: 2 * count] -= np.tile(limits.sign[:, None] * limit_gradient, (2, 1))
    bends = moves @ np.tensordot(mixes, hessian, 1) @ moves.T
    helpful = np.maximum(bends.diagonal(axis1=1, axis2=2), 0).sum(axis=1)
    assured = constants - (np.abs(bends).sum(axis=(1, 2)) - helpful) / (2 * (1 - growth.sum()) ** 2)

    linear = site.linear_limits.weights
    margins = np.append(assured[:count], linear @ glass)
    effects = np.vstack([slopes[:count], linear]) @ moves.T + np.outer(margins, growth)
    if (np.abs(effects).sum(axis=1) > margins).any():
        return False
    least = assured - np.abs(slopes @ moves.T).sum(axis=1) / (1 - growth.sum())
    _, nearest, variance = np.split(least, 3)
    chance = site.chance(nearest[None], np.sqrt(np.maximum(-variance, 1e-24)))
    return bool(chance.log_odds[0] >= level.least_log_odds)
