"""What the independent check adds for trees and ReLU networks.

The check first judges such a model's linear trend, as it would a smooth model. Here the trend gives
way to a bound on the model itself over every dose within its interval, so that no dosing error can
cross a split unseen.
"""

from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.formulation.charge import CHEMICALS, WASTE, Charge
from vitrify.formulation.site import Level, Site

SECANT_ERRORS = 4


class Roughness(NamedTuple):
    margins: Floats
    """(feeds, property limits): to add to the margins of the trends."""
    process_variance: Floats
    """(feeds, properties): what secants show beyond the trend."""


def roughness(
    site: Site, charge: Charge, amounts_kg: Floats, swings: Floats, leeway_kg: Floats, level: Level
) -> Roughness:
    """`swings` (feeds, limits, sources): a trend's margin changes so over each leeway."""
    limits, mass = site.property_limits, site.columns.mass
    held_kg = np.vecmat(amounts_kg, charge.sources)
    mass_kg = held_kg @ mass
    glass, source_mass = held_kg / mass_kg[:, None], charge.sources @ mass
    by_source = (charge.sources - source_mass[:, :, None] * glass[:, None]) / mass_kg[:, None, None]
    # The glass moves furthest when the batch is lightest. Every dosing error lies within `moves`.
    stretch = mass_kg / (mass_kg - np.vecdot(leeway_kg, source_mass))
    moves = (by_source * (leeway_kg * stretch[:, None])[:, :, None])[:, CHEMICALS]
    swings = swings[:, :, CHEMICALS]

    by_column = np.eye(len(mass)) - mass[:, None] * glass[:, None]
    analysis_sd = charge.analysis_sd * (amounts_kg[:, WASTE] / mass_kg)[:, None]
    errors = _largest(
        by_column * analysis_sd[:, :, None],
        by_source * (amounts_kg * charge.source_rsd)[:, :, None],
        by_column * (glass * site.columns.retention_rsd)[:, :, None],
    )
    ends = glass[:, None] + level.process * np.stack([errors, -errors])

    margins, variance = np.zeros(swings.shape[:2]), np.zeros((len(glass), len(site.models)))
    for index, model in site.piecewise.items():
        low, high, tilt = model.enclose(glass, moves)
        trend, turn = glass @ model.trend, tilt - moves @ model.trend
        for row in np.flatnonzero(limits.property == index):
            sign, swing = limits.sign[row], swings[:, row]
            joint = np.abs(stretch[:, None] * swing + sign * turn) - np.abs(swing)
            margins[:, row] = sign * ((low if sign > 0 else high) - trend) - joint.sum(axis=1)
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
