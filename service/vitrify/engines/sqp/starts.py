"""Where searches begin. Starts depend on the plant, the models and the feed, and on nothing else.

Property models are not convex, so a feed has several local optima. They are mapped once for a site,
by solving feeds scattered about its reference feeds from many starts. A feed then starts from the
optima of the nearest of those feeds, taking only recipes that differ from one another.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median
from weakref import WeakKeyDictionary

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.engines.sqp.descent import descend
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import WASTE, Charge, Vessel
from vitrify.formulation.problem import Demands, Problem, pose
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site

STARTS = 3
SAME, ALIKE = 0.005, 0.06  # of the glass, in every chemical's share
NEAR = 1.5  # spacings
STARTS_PER_PROBE = 6
PROBES, PROBES_FOR_SLOW_MODELS = 64, 8
WORTH_KEEPING = 0.001  # how far below a probe's best loading a local optimum may lie


@dataclass(frozen=True, eq=False)
class Atlas:
    """Local optima of solved feeds."""

    wastes: Floats
    x: Floats
    prices: Floats
    alike: Flags
    """For each two optima, whether they are much the same recipe."""
    spacing: float
    """The usual squared distance from one solved feed to the next."""
    reach: float
    """The squared distance beyond which a feed is unlike any that was solved."""

    def starts(self, problem: Problem, *, near_only: bool = False) -> tuple[Floats, Floats, Flags]:
        """For each feed: starts, their prices, and whether they can be relied on.

        With `near_only`, an optimum that only far-off feeds have is no rival, and is NaN.
        """
        distance = _squared_distances(_wastes(problem), self.wastes)
        nearest = np.empty((len(problem), STARTS), np.intp)
        gaps, rows = np.empty(nearest.shape), np.arange(len(problem))
        for column, gap in zip(nearest.T, gaps.T, strict=True):
            gap[:] = distance[rows, distance.argmin(axis=1, out=column)]
            distance += 1e9 * self.alike[column]
        x = self.x[nearest]
        if near_only:
            x[gaps > gaps[:, :1] + NEAR * self.spacing] = np.nan
        return x, self.prices[nearest], (gaps[:, 0] <= self.reach) & problem.is_plain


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
    searches = probes.take(np.repeat(np.arange(count), STARTS_PER_PROBE))
    found = descend(
        searches, searches.starts_towards(site.scattered_glasses(len(searches))[:, None])
    )
    scores = found.score(searches).reshape(count, -1)
    close = scores >= scores.max(axis=1, keepdims=True) - WORTH_KEEPING
    close &= found.is_feasible.reshape(close.shape)
    x = found.x.reshape(*close.shape, -1)
    same = np.abs(x[:, :, None] - x[:, None]).max(axis=3) < SAME
    kept = np.flatnonzero(close & ~(np.tril(same, -1) & close[:, None]).any(axis=2))
    if not kept.size:
        return None
    searches, found = searches.take(kept), found.take(kept)
    alike = np.abs(found.x[:, None] - found.x).max(axis=2) < ALIKE
    gaps = np.sort(_squared_distances(_wastes(probes), _wastes(probes)))[:, 1]
    prices = found.prices[:, : len(site.cushions)]
    return Atlas(
        _wastes(searches), found.x, prices, alike, median(gaps.tolist()), 2 * float(gaps.max())
    )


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
