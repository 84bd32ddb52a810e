"""Where searches begin. Starts depend on the plant, the models and the feed, and on nothing else.

Property models are not convex, so a plant's best glasses fall into a few families. They are found
once for a site, by solving feeds scattered about its reference feeds from many starts. A feed then
starts from the nearest solved feed's recipe in each family.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.engines.sqp.descent import descend
from vitrify.formulation.charge import WASTE, Vessel
from vitrify.formulation.problem import Demands, Problem, pose
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site

FAMILIES = 3
STARTS_PER_PROBE = 6
PROBES, PROBES_FOR_SLOW_MODELS = 64, 8
WORTH_KEEPING = 0.003  # how far below a probe's best loading a local optimum may lie


@dataclass(frozen=True, eq=False)
class Atlas:
    """Local optima of solved feeds."""

    wastes: Floats
    x: Floats
    prices: Floats
    families: list[Integers]
    reach: float
    """The squared distance beyond which a feed is unlike any that was solved."""

    def starts(self, problem: Problem) -> tuple[Floats, Floats, Flags]:
        """For each feed: starts, their prices, and whether they can be relied on."""
        distance = _squared_distances(_wastes(problem), self.wastes)
        nearest = np.stack([rows[distance[:, rows].argmin(axis=1)] for rows in self.families], 1)
        familiar = (distance.min(axis=1) <= self.reach) & problem.is_plain
        return self.x[nearest], self.prices[nearest], familiar


_ATLASES: WeakKeyDictionary[Site, Atlas | None] = WeakKeyDictionary()


def atlas_of(site: Site) -> Atlas | None:
    """None for a plant with no reference feed that solves."""
    if site not in _ATLASES:
        _ATLASES[site] = _survey(site) if site.plant.reference_feeds else None
    return _ATLASES[site]


def _survey(site: Site) -> Atlas | None:
    probes = _probes(site, PROBES if site.stack.is_quadratic else PROBES_FOR_SLOW_MODELS)
    count = len(probes)
    starts = probes.scattered_starts(count * STARTS_PER_PROBE)
    own_starts = starts.reshape(count, count, STARTS_PER_PROBE, -1)[range(count), range(count)]
    searches = probes.take(np.repeat(np.arange(count), STARTS_PER_PROBE))
    found = descend(searches, own_starts.reshape(len(searches), 1, -1))
    scores = found.score(searches).reshape(count, -1)
    close = scores >= scores.max(axis=1, keepdims=True) - WORTH_KEEPING
    kept = np.flatnonzero(close.ravel() & found.is_feasible)
    if not kept.size:
        return None
    searches, found = searches.take(kept), found.take(kept)
    # Families differ in what is added, whatever the waste brought.
    added = np.vecmat(found.x, searches.oxides[:, 1:-1]) * site.tie_break_scale
    gaps = np.sort(_squared_distances(_wastes(probes), _wastes(probes)))[:, 1]
    prices = found.prices[:, : len(site.cushions)]
    return Atlas(_wastes(searches), found.x, prices, _families(added), 2 * float(gaps.max()))


def _probes(site: Site, count: int) -> Problem:
    """Blends of the reference feeds, with every component but the main one scaled by 1/3 to 3."""
    feeds = site.plant.reference_feeds
    vessel = Vessel.of(site, Options())
    charge = vessel.charge(feeds, [vessel.read(feed) for feed in feeds])
    rng = np.random.default_rng(0)
    blend = rng.dirichlet(np.ones(len(feeds)), count)
    waste, analysis_sd = blend @ charge.sources[:, WASTE], blend @ charge.analysis_sd
    factors = 3 ** rng.uniform(-1, 1, waste.shape)
    factors[range(count), (waste * site.columns.mass).argmax(axis=1)] = 1
    charge = charge.take(blend.argmax(axis=1))
    charge.sources[:, WASTE] = waste * factors
    charge = replace(charge, analysis_sd=analysis_sd * factors)
    return pose(site, charge, Demands.of(site, Options()))


def _families(points: Floats) -> list[Integers]:
    """k-means, begun from the points that lie farthest apart."""
    centres = points[:1]
    for _ in range(FAMILIES - 1):
        farthest = _squared_distances(points, centres).min(axis=1).argmax()
        centres = np.vstack([centres, points[farthest]])
    for _ in range(10):
        label = _squared_distances(points, centres).argmin(axis=1)
        families = [np.flatnonzero(label == family) for family in np.unique(label)]
        centres = np.array([points[rows].mean(axis=0) for rows in families])
    return families


def _wastes(problem: Problem) -> Floats:
    return problem.oxides[:, WASTE] * problem.site.tie_break_scale


def _squared_distances(points: Floats, others: Floats) -> Floats:
    distances: Floats = np.vecdot(points, points)[:, None] + np.vecdot(others, others)
    return distances - 2 * points @ others.T
