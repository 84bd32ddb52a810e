"""Where searches begin. Starts depend on the plant, the models and the feed, and on nothing else.

Property models are not convex, so a feed has several local optima. They are mapped once for a site,
by solving feeds scattered about its reference feeds. A feed then starts from the optima of the
nearest of those feeds, taking only recipes that differ from one another.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from weakref import WeakKeyDictionary

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.care import BRISK, THOROUGH, Care
from vitrify.engines.sqp.descent import descend
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import WASTE, Charge
from vitrify.formulation.demands import Demands
from vitrify.formulation.posing import pose
from vitrify.formulation.problem import Problem
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel

STARTS_PER_PROBE = 3
PROBES, PROBES_FOR_SLOW_MODELS = 96, 32
NOTABLE_LOSS = 2e-4  # 0.02 wt% of loading
MOST_LOSSES = 1  # among the probes, for a site to be searched briskly


@dataclass(frozen=True, eq=False)
class Atlas:
    """The best optimum of each solved feed."""

    wastes: Floats
    x: Floats
    prices: Floats
    spacing: float
    """The usual squared distance from one solved feed to the next."""
    reach: float
    """The squared distance beyond which a feed is unlike any that was solved."""
    care: Care = THOROUGH

    @cached_property
    def _barred(self) -> Floats:
        """For each optimum: a vast distance to those that are much the same recipe."""
        barred: Floats = 1e9 * (np.abs(self.x[:, None] - self.x).max(axis=2) < self.care.alike)
        return barred

    def starts(self, problem: Problem, *, is_trial: bool = False) -> tuple[Floats, Floats, Flags]:
        """For each feed: starts, their prices, and whether they can be relied on.

        Starts after the first may be NaN. In a trial the feeds are the atlas's own, and none may
        start from its own optimum.
        """
        distance = _squared_distances(_wastes(problem), self.wastes)
        if is_trial:
            np.fill_diagonal(distance, 1e9)
        nearest = np.empty((len(problem), self.care.starts), np.intp)
        gaps, rows = np.empty(nearest.shape), np.arange(len(problem))
        for column, gap in zip(nearest.T, gaps.T, strict=True):
            gap[:] = distance[rows, distance.argmin(axis=1, out=column)]
            distance += self._barred[column]
        x = self.x[nearest]
        x[gaps > gaps[:, :1] + self.care.near * self.spacing] = np.nan
        return x, self.prices[nearest], (gaps[:, 0] <= self.reach) & problem.is_plain

    def search(self, problem: Problem, *, is_trial: bool = False) -> tuple[Solution, Flags]:
        """The best optimum from those starts, and whether it can be relied on."""
        x, prices, is_familiar = self.starts(problem, is_trial=is_trial)
        return descend(problem, x, prices, self.care), is_familiar


_ATLASES: WeakKeyDictionary[Site, Atlas | None] = WeakKeyDictionary()


def atlas_of(site: Site) -> Atlas | None:
    """None for a plant with no reference feed that solves."""
    if site not in _ATLASES:
        _ATLASES[site] = _survey(site)
    return _ATLASES[site]


def _survey(site: Site) -> Atlas | None:
    if (references := _references(site)) is None:
        return None
    count = PROBES if site.stack.is_quadratic else PROBES_FOR_SLOW_MODELS
    probes = _probes(site, references, count)
    aims = site.scattered_glasses(count * STARTS_PER_PROBE).reshape(count, STARTS_PER_PROBE, -1)
    found = descend(probes, probes.starts_towards(aims))
    if not found.is_feasible.any():
        return None
    solved, best = probes.take(found.is_feasible), found.take(found.is_feasible)
    gaps = np.sort(_squared_distances(_wastes(probes), _wastes(probes)))[:, 1].tolist()

    def atlas() -> Atlas:
        prices = best.prices[:, : len(site.cushions)]
        return Atlas(_wastes(solved), best.x, prices, median(gaps), 2 * max(gaps))

    best.improve(solved, atlas().search(solved, is_trial=True)[0])
    if site.stack.is_quadratic and found.is_feasible.all():  # with fewer, a trial shows too little
        brisk = replace(atlas(), care=BRISK)
        losses = best.score(solved) - brisk.search(solved, is_trial=True)[0].score(solved)
        if np.count_nonzero(losses > NOTABLE_LOSS) <= MOST_LOSSES:
            return brisk
    return atlas()


def _references(site: Site) -> Charge | None:
    """The reference feeds that can be read. A fault in one is no fault of the feed at hand."""
    vessel, feeds, analyses = Vessel.of(site, Options()), [], []
    for feed in site.plant.reference_feeds:
        with suppress(InvalidInputError):
            analyses.append(vessel.read(feed))
            feeds.append(feed)
    return vessel.charge(feeds, analyses) if feeds else None


def _probes(site: Site, charge: Charge, count: int) -> Problem:
    """Blends of the reference feeds, with every component but the main one scaled by 1/3 to 3."""
    rng = np.random.default_rng(0)
    blend = rng.dirichlet(np.ones(len(charge.size)), count)
    waste, analysis_sd = blend @ charge.sources[:, WASTE], blend @ charge.analysis_sd
    factors = 3 ** rng.uniform(-1, 1, waste.shape)
    factors[range(count), (waste * site.columns.mass).argmax(axis=1)] = 1
    charge = charge.take(blend.argmax(axis=1))
    charge.sources[:, WASTE] = waste * factors
    charge = replace(charge, analysis_sd=analysis_sd * factors)
    return pose(site, charge, Demands.of(site, Options()))


def _wastes(problem: Problem) -> Floats:
    return problem.oxides[:, WASTE] * problem.site.tie_break_scale


def _squared_distances(points: Floats, others: Floats) -> Floats:
    distances: Floats = np.vecdot(points, points)[:, None] + np.vecdot(others, others)
    return distances - 2 * points @ others.T
