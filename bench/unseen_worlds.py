"""Two worlds that played no part in the design. Every function in them is invented."""

from dataclasses import replace

import numpy as np

from bench.worlds import CENTRE, SPREAD, Formula, Ridges, World, starter, with_addition
from vitrify.chemistry.feed import Feed
from vitrify.formulation.plant import Plant
from vitrify.surrogates.quadratic import Quadratic


def thresholds(rng):
    """Each property turns sharply at three random planes, and its noise has heavy tails.

    A plane lies 0 to 1.5 standard deviations out. Past it the slope is 1.5 sd for each further one.
    """
    world = starter(rng, 300)

    def knee(x):
        slope = (1 + np.tanh(2 * x)) / 2
        return np.logaddexp(0, 4 * x) / 4, slope, 4 * slope * (1 - slope)

    def knees(sd):
        directions = rng.normal(size=(len(CENTRE), 3)) / SPREAD[:, None]
        directions /= (world.glasses @ directions).std(axis=0)
        phases = -CENTRE @ directions - rng.uniform(0, 1.5, 3)
        return Ridges(knee, directions, phases, 1.5 * sd * rng.choice([-1, 1], 3))

    return replace(
        with_addition(world, knees), errors=lambda rng, count: rng.standard_t(4, count) / 2**0.5
    )


_RANGES = {
    "Fe2O3": (0.12, 0.32),
    "Na2O": (0.02, 0.2),
    "Al2O3": (0, 0.1),
    "CaO": (0, 0.06),
    "Cr2O3": (0, 0.04),
    "Bi2O3": (0, 0.08),
    "Others": (0, 0.04),
}
_COMPONENTS = ("P2O5", *_RANGES)
_WASTE = np.array([3, 18, 36, 14, 5, 6, 12, 6])


def _viscosity(p, fe, na, al, ca, cr, bi, others):
    return 0.9 + 9 * al + 6 * cr + 2 * ca - 3 * bi + 3.2 * fe / (0.3 + p) - 11 * na / (1 + 3 * na)


def _release(p, fe, na, al, ca, cr, bi, others):
    """Least at one ratio of metals to phosphorus, as in iron phosphates."""
    ratio = (fe + 1.5 * al + cr) / (0.05 + p)
    return -1.6 + 2.5 * np.hypot(ratio - 0.7, 0.12) + 55 * na**2 - 4 * ca


def _log_odds_of_no_crystals(p, fe, na, al, ca, cr, bi, others):
    return 13 - 110 * cr - 13 * (fe + al) / (0.2 + p) - 250 * al * na - 12 * bi


def _feeds(count, seed):
    wastes = _WASTE * 1.5 ** np.random.default_rng(seed).uniform(-1, 1, (count, len(_WASTE)))
    return [
        Feed(unit="wt%", glass_mass_kg=1000, composition=dict(zip(_COMPONENTS, own, strict=True)))
        for own in (100 * wastes / wastes.sum(axis=1, keepdims=True)).tolist()
    ]


def phosphate(rng):
    """200 iron phosphate glasses of eight components, with ratios and a pass/fail test."""
    exact = {"dosing_tolerance": 0, "resolution_kg": 0}
    plant = Plant(
        name="phosphate",
        components=_COMPONENTS,
        chemicals={name.lower(): {"formula": name} | exact for name in _COMPONENTS[:5]},
        properties={
            "viscosity": {"model": "viscosity", "unit": "Pa.s", "minimum": 1, "maximum": 5},
            "release": {"model": "release", "unit": "g/L", "maximum": 1.2},
            "no_crystals": {"model": "no_crystals", "unit": "probability", "minimum": 0.8},
        },
        feed={"rsd": 0.0},
        reference_feeds=_feeds(4, 0),
    )
    functions = zip(plant.properties, (_viscosity, _release, _log_odds_of_no_crystals), strict=True)
    size, (lowest, highest) = len(_COMPONENTS), np.transpose(list(_RANGES.values()))
    rest = rng.uniform(lowest, highest, (200, size - 1))
    return World(
        plant,
        _feeds,
        {name: Formula(lambda g, own=own: own(*g.T)) for name, own in functions},
        {
            name: Quadratic.flat(sd**2, size)
            for name, sd in zip(plant.properties, (0.08, 0.2, 1), strict=True)
        },
        {"viscosity": "log", "release": "log", "no_crystals": "logit"},
        np.append(1 - highest.sum(), lowest),
        np.append(1 - lowest.sum(), highest),
        np.column_stack([1 - rest.sum(axis=1), rest]),
    )
