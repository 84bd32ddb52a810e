"""What the independent check adds for trees and ReLU networks.

The check first judges such a model's linear trend, as it would a smooth model. Here the trend gives
way to a bound on the model itself over every dose within its interval, and every other bounded
error, so that none of them can cross a split unseen.
"""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, Charge
from vitrify.formulation.site import Level, Site

SECANT_ERRORS = 4


class Roughness(NamedTuple):
    margins: Floats
    """(feeds, property limits): to add to the margins of the trends."""
    process_variance: Floats
    """(feeds, properties): what secants show beyond the trend."""


def roughness(
    site: Site,
    charge: Charge,
    amounts_kg: Floats,
    swings: Floats,
    bounded_swings: Floats,
    leeway_kg: Floats,
    level: Level,
) -> Roughness:
    """`swings` (feeds, limits, sources): a trend's margin changes so over each leeway.

    `bounded_swings` (feeds, limits, errors) are the same for the charge's bounded errors.
    """
    limits, mass = site.property_limits, site.columns.mass
    held_kg = np.vecmat(amounts_kg, charge.sources)
    mass_kg = held_kg @ mass
    glass, source_mass = held_kg / mass_kg[:, None], charge.sources @ mass
    by_source = (charge.sources - source_mass[:, :, None] * glass[:, None]) / mass_kg[:, None, None]
    # The glass moves furthest when the batch is lightest. Every dosing error lies within `moves`.
    bounded_kg = charge.bounded_shifts_kg(amounts_kg)
    lost_kg = np.vecdot(leeway_kg, source_mass) + np.maximum(-bounded_kg @ mass, 0).sum(axis=1)
    stretch = mass_kg / (mass_kg - lost_kg)
    moves = (by_source * (leeway_kg * stretch[:, None])[:, :, None])[:, CHEMICALS]
    swings = np.concatenate([swings[:, :, CHEMICALS], bounded_swings / 2], axis=2)

    by_column = np.eye(len(mass)) - mass[:, None] * glass[:, None]
    per_kg = by_column / mass_kg[:, None, None]
    # A bounded error goes one way, so the box is centred half way along it.
    halves = bounded_kg @ per_kg * stretch[:, None, None] / 2
    moves, middle = np.hstack([moves, halves]), glass + halves.sum(axis=1)
    analysis_kg, shifts_kg = charge.error_shifts_kg(amounts_kg)
    errors = _largest(
        per_kg * analysis_kg[:, :, None],
        shifts_kg @ per_kg,
        by_column * (glass * site.columns.retention_rsd)[:, :, None],
    )
    ends = glass[:, None] + level.process * np.stack([errors, -errors])

    margins, variance = np.zeros(swings.shape[:2]), np.zeros((len(glass), len(site.models)))
    for index, model in site.piecewise.items():
        low, high, tilt = model.enclose(middle, moves)
        trend, turn = middle @ model.trend, tilt - moves @ model.trend
        for row in np.flatnonzero(limits.property == index):
            sign, swing = limits.sign[row], swings[:, row]
            joint = np.abs(stretch[:, None] * swing + sign * turn) - np.abs(swing)
            margins[:, row] = sign * ((low if sign > 0 else high) - trend) - joint.sum(axis=1)
            margins[:, row] += (stretch - 1) * bounded_swings[:, row].sum(axis=1) / 2
        if errors.any():
            up, down = model.predict(ends.reshape(-1, len(mass))).reshape(ends.shape[:-1])
            secants = (up - down) / (2 * level.process)
            variance[:, index] = np.maximum(secants**2 - (errors @ model.trend) ** 2, 0).sum(axis=1)
    return Roughness(margins, variance)


def _largest(*groups: Floats) -> Floats:
    """Of what a standard deviation of each error does to the glass, those that move it most."""
    errors = np.concatenate(groups, axis=1)
    order = np.argsort(-np.vecdot(errors, errors), axis=1, kind="stable")[:, :SECANT_ERRORS]
    return np.take_along_axis(errors, order[:, :, None], axis=1)
