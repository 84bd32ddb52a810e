"""The glasses that would raise a feed's loading. The objective is linear, so it is a polytope.

They are made of the feed and the plant's chemicals, keep every rule, and lie within reach of the
models' range. Property limits play no part: they are what an experiment asks about.
"""

import daqp
import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.learning.experiments.candidates import Candidates, spans
from vitrify.learning.experiments.frontier import Frontier

LEAST_GAIN = 0.001  # of loading: 0.1 wt%
_WALK_STEPS = 300


class Region:
    """For each feed: 0 <= x <= most, and rows · x >= least."""

    def __init__(self, frontier: Frontier, rng: np.random.Generator) -> None:
        self.frontier, self._rng = frontier, rng
        problem, today, linear = frontier.problem, frontier.recipes, frontier.linear
        # In these units a chemical moves some component across its whole range.
        pull = np.abs(problem.glass_slope / spans(problem.site))
        self._unit = 1 / np.maximum(np.median(pull.max(axis=2), axis=0), 1)
        rows = np.concatenate([linear.jacobian, problem.objective[:, None]], axis=1)
        gain = frontier.loading + LEAST_GAIN - today.loading
        least = np.column_stack([-linear.value - frontier.reach, gain]) + np.matvec(rows, today.x)
        size = len(self._unit)
        bounds = np.broadcast_to(np.eye(size), (len(rows), size, size))
        self._rows = np.concatenate([bounds, rows * self._unit], axis=1)
        self._lower = np.hstack([np.zeros_like(today.x), least])
        self._upper = np.hstack([problem.most / self._unit, np.full(least.shape, np.inf)])

    def around(self, origins: Candidates, count: int, widest: float) -> Candidates | None:
        """The region's nearest glasses to random steps from `origins`; None if it is empty."""
        rng, size = self._rng, len(self._unit)
        rows = rng.permutation(max(count, len(origins)))[:count] % len(origins)
        steps = rng.normal(size=(count, size)) * rng.uniform(0, widest, (count, 1))
        steps *= rng.random(steps.shape) < rng.uniform(0.2, 1, (count, 1))
        points, feeds = origins.x[rows] / self._unit + steps, origins.feed[rows]
        identity, inside = np.eye(size), np.zeros(count, bool)
        for row, feed in enumerate(feeds):
            limits = (self._rows[feed, size:], self._upper[feed], self._lower[feed])
            points[row], _, flag, _ = daqp.solve(identity, -points[row], *limits, primal_tol=1e-9)
            inside[row] = flag > 0
        return self._at(feeds[inside], points[inside]) if inside.any() else None

    def uniform(self, known: Candidates, count: int) -> Candidates:
        """Glasses spread evenly over a random feed's region, by hit-and-run walks."""
        rng, points = self._rng, known.x / self._unit
        feeds = rng.choice(np.unique(known.feed), count)
        at = np.array([points[known.feed == feed].mean(axis=0) for feed in feeds])
        rows, lower, upper = self._rows[feeds], self._lower[feeds], self._upper[feeds]
        varies = np.ptp(points, axis=0) > 1e-6
        for _ in range(_WALK_STEPS):
            direction = rng.normal(size=at.shape) * varies
            value, rate = np.matvec(rows, at), np.matvec(rows, direction)
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = np.stack([np.minimum(lower - value, 0), np.maximum(upper - value, 0)]) / rate
            back = np.where(rate == 0, -1e3, ends.min(axis=0)).max(axis=1)
            ahead = np.where(rate == 0, 1e3, ends.max(axis=0)).min(axis=1)
            at += direction * rng.uniform(back, ahead)[:, None]
        return self._at(feeds, at)

    def _at(self, feeds: Integers, points: Floats) -> Candidates:
        x = np.where(points > 1e-8, points, 0) * self._unit
        return Candidates.at(self.frontier.problem, feeds, x)
