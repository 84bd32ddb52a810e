"""The margin of every limit of a problem, with the derivatives that smooth engines need.

A margin has four allowances taken off it:

    the interval    sqrt(q² · model variance + z² · process variance)
    dosing          Σ tolerance · dose · |∂margin / ∂dose|
    rounding        Σ half a scale step · |∂margin / ∂dose|
    bounded errors  Σ the harm that each does at its full size, such as an analyte that is not there

The process variance is first order in the errors of analysis, transfer, assay, retention and heel.
The chance of meeting every limit takes dosing and rounding off each limit's own log-odds.
Jacobians hold |∂margin / ∂dose| fixed: its change is second order in the dosing tolerance.
"""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.chance import LOG_ODDS_PER_SD, Chance, chance_of_all
from vitrify.formulation.charge import CHEMICALS
from vitrify.formulation.problem import Problem
from vitrify.formulation.process_error import bounded_harm, process_variance
from vitrify.surrogates.stack import Hessians

_NOTABLE_SHARE = 0.01  # of the risk that some limit is broken
_FAR_SD = 1e3  # the room of a limit that has no part in the chance


class Tangent(NamedTuple):
    value: Floats
    """(feeds, limits), without the problem's slack."""
    jacobian: Floats
    """(feeds, limits, chemicals)"""


class PropertyMargins(NamedTuple):
    """Of the modelled limits, and last of the chance."""

    value: Floats
    jacobian: Floats
    hessians: Hessians
    """Of the site's stack, at this glass."""
    by_variance: Floats
    """(feeds, 2 · limits, columns): the gradient of the model's part of `widths`² / 2."""
    widths: Floats
    """(feeds, 2 · limits): each interval's half width, then each error's standard deviation."""
    room: Tangent
    """Between each prediction and its limit, in those standard deviations."""
    chance: Chance


def property_margins(problem: Problem, x: Floats) -> PropertyMargins:
    site, limits, level = problem.site, problem.site.modelled_limits, problem.level
    count, mass, oxides = len(limits.sign), site.columns.mass, problem.oxides.mT
    shares = problem.shares(x)
    glass = np.matvec(oxides, shares)
    values, gradients, hessians = site.stack.expand(glass)
    limit, limit_gradient = limits.at(glass[:, None])

    # For each limit `gap` is the gradient of mean - limit, and `by_variance` that of width² / 2.
    value, gradient = values @ level.to_limits.T, level.to_limits @ gradients
    gap, by_variance, squares = gradient[:, :count], gradient[:, count:], 2 * value[:, count:]
    gap -= limit_gradient
    gap -= np.matvec(gap, glass)[:, :, None] * mass  # adding a column dilutes the others
    widening = by_variance @ oxides
    if problem.has_process_error:
        retained = gap + limits.batched[:, None] * limit_gradient if site.retention_varies else None
        direct, shift = process_variance(problem, shares, glass, gap, retained)
        square = np.matvec(direct, shares)
        # The error's effect also changes because the mean's gradient does.
        gain = (shift @ mass)[:, :, None]
        turn = hessians.times(limits.property, shift - gain * glass[:, None]) - gain * gap
        direct += turn @ oxides
        for part, factor in ((slice(count), 1), (slice(count, None), level.process**-2)):
            squares[:, part] += factor * square
            widening[:, part] += factor * direct

    widths = np.sqrt(np.maximum(squares, 1e-24))
    half_width, sd = widths[:, :count], widths[:, count:]
    widening /= widths[:, :, None]
    distance, by_distance = (
        limits.sign * (value[:, :count] - limit),
        limits.sign[:, None] * gap @ oxides,
    )
    counts = (site.error_scale > 0) & np.isfinite(problem.easing)
    per_sd = counts / sd
    room = (distance + np.where(counts, problem.easing, 0)) * per_sd
    by_room = (by_distance - room[:, :, None] * widening[:, count:]) * per_sd[:, :, None]
    by_source = np.concatenate([by_distance - widening[:, :count], by_room], axis=1)
    by_source -= np.matvec(by_source, shares)[:, :, None]
    value, jacobian = _dosed(problem, x, np.hstack([distance - half_width, room]), by_source)
    if problem.bounded_errors is not None:
        towards, model = limits.sign[:, None] * gap, by_variance / widths[:, :, None]
        by_column = np.hstack(
            [
                towards - model[:, :count],
                (towards - room[:, :, None] * model[:, count:]) * per_sd[:, :, None],
            ]
        )
        by_column -= np.matvec(by_column, glass)[:, :, None] * mass
        harm = bounded_harm(problem.bounded_errors, shares, by_column)
        value -= np.matvec(harm, shares)
        jacobian -= harm @ problem.shares_slope.mT

    rooms = Tangent(np.where(counts, value[:, count:], _FAR_SD), jacobian[:, count:])
    chance = chance_of_all(LOG_ODDS_PER_SD * rooms.value, limits.both_sides)
    value = np.column_stack([value[:, :count], chance.log_odds - level.least_log_odds])
    by_chance = LOG_ODDS_PER_SD * chance.weights[:, None] @ rooms.jacobian
    jacobian = np.concatenate([jacobian[:, :count], by_chance], axis=1)
    return PropertyMargins(value, jacobian, hessians, by_variance, widths, rooms, chance)


def limits_that_hold(problem: Problem, x: Floats, prices: Floats) -> Flags:
    """Of one feed: the limits with a price and, if the chance has one, those that it hangs on."""
    holds: Flags = prices[0] > 1e-9
    row = problem.site.chance_row
    if holds[row] and problem.site.smooth:
        holds[:row] |= property_margins(problem, x).chance.weights[0] > _NOTABLE_SHARE
    return holds


def property_curvature(problem: Problem, margins: PropertyMargins, weights: Floats) -> Floats:
    """The Hessian of -Σ weight · margin, leaving out the small curvature of the allowances.

    Near its present value r, a room curves as (distance - r · sd) / sd does with the divisor held.
    """
    sign, widening, widths = problem.site.modelled_limits.sign, margins.by_variance, margins.widths
    (chance, _, shares), room, own = margins.chance, margins.room, weights[:, :-1]
    by_room = weights[:, -1:] * LOG_ODDS_PER_SD * shares * (room.value < _FAR_SD)
    by_distance = by_room / widths[:, len(sign) :]
    per_width = np.hstack([own, by_distance * np.maximum(room.value, 0)]) / widths
    factors = np.hstack([-sign * (own + by_distance), per_width]) @ problem.level.to_limits
    curvature = margins.hessians.summed(factors)
    curvature -= (widening * (per_width / widths**2)[:, :, None]).mT @ widening
    curvature = problem.glass_slope @ curvature @ problem.glass_slope.mT
    if weights[:, -1].any():  # the chance turns a corner where one limit takes over from another
        holds = (1 + np.tanh(LOG_ODDS_PER_SD / 2 * room.value)) / 2
        whole = margins.jacobian[:, -1]
        curvature += (
            room.jacobian * (LOG_ODDS_PER_SD * by_room * holds)[:, :, None]
        ).mT @ room.jacobian
        curvature -= (weights[:, -1] * chance)[:, None, None] * whole[:, :, None] * whole[:, None]
    return curvature


def linear_margins(problem: Problem, x: Floats) -> Tangent:
    """All other limits. They are affine in x, unless assays, retention or a heel have errors.

    With such errors they are concave, so that no point that breaks the tangent meets the limit.
    """
    limits, shares = problem.site.linear_limits, problem.shares(x)
    by_source = limits.weights @ problem.oxides.mT
    if problem.has_process_error:
        at = np.maximum(shares, 1e-9)  # the root has no slope at zero
        retained = (
            limits.weights * limits.retained[:, None] if problem.site.retention_varies else None
        )
        direct, _ = process_variance(
            problem, at, np.vecmat(shares, problem.oxides), limits.weights, retained
        )
        by_source -= direct / np.sqrt(np.abs(np.matvec(direct, at)) + 1e-40)[:, :, None]
    if problem.bounded_errors is not None:
        by_source -= bounded_harm(problem.bounded_errors, shares, limits.weights)
    value, jacobian = _dosed(problem, x, np.matvec(by_source, shares), by_source)
    amounts = problem.amount_origin + np.matvec(problem.amount_slope, x)
    return Tangent(
        np.concatenate([value, amounts], axis=1),
        np.concatenate([jacobian, problem.amount_slope], axis=1),
    )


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
