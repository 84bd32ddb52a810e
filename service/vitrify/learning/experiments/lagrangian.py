"""Methods `lagrangian_mean` and `lagrangian_ei`, after Gramacy, Lee, Wild, Gray and Le Digabel.

    L(g) = -loading(g) + Σ (max(0, λ + μ · c(g))² - λ²) / (2μ)

The loading is known. Each c, the amount by which a limit is broken, is normal by its own model.
Every feed has its own λ and μ, and λ starts at the limits' prices. No result comes in between
picks, so a pick's predicted c stands in for it when they are updated.
"""

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.learning.experiments.candidates import Candidates
from vitrify.learning.experiments.frontier import USUAL_PRICE, Frontier

DRAWS = 64


class LagrangianMean:
    """How far the expected L lies below that of the feed's best glass so far."""

    def __init__(self, frontier: Frontier, pool: Candidates, rng: np.random.Generator) -> None:
        self._unit = frontier.problem.site.typical_sd
        self._multipliers = frontier.prices * self._unit
        self._penalty = np.full((len(self._multipliers), 1), USUAL_PRICE)
        self._best = self._expected(frontier.recipes)
        self._best[~frontier.has_recipe] = -frontier.loading[~frontier.has_recipe]

    def score(self, candidates: Candidates) -> Floats:
        return self._best[candidates.feed] - self._expected(candidates)

    def note(self, pick: Candidates) -> None:
        feed, broken = pick.feed[0], -pick.room[0] / self._unit
        self._multipliers[feed] = (self._multipliers[feed] + self._penalty[feed] * broken).clip(0)
        if (broken > 0).any():
            self._penalty[feed] *= 2
        self._best[feed] = min(self._best[feed], self._expected(pick)[0])

    def _expected(self, candidates: Candidates) -> Floats:
        """E max(0, Y)² = (m² + s²) Φ(m / s) + m s φ(m / s)"""
        from scipy.special import ndtr

        mean, sd = self._pressure(candidates)
        density = np.exp(-((mean / sd) ** 2) / 2) / np.sqrt(2 * np.pi)
        squares = (mean**2 + sd**2) * ndtr(mean / sd) + mean * sd * density
        return self._penalties(candidates.feed, squares) - candidates.loading

    def _pressure(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of λ + μ · c."""
        scale = self._penalty[candidates.feed] / self._unit
        return self._multipliers[candidates.feed] - scale * candidates.room, scale * candidates.sd

    def _penalties(self, feed: Integers, squares: Floats) -> Floats:
        total: Floats = ((squares - self._multipliers[feed] ** 2) / self._penalty[feed]).sum(-1)
        return total / 2


class LagrangianImprovement(LagrangianMean):
    """The expected improvement on that glass. It has no closed form, so L is sampled."""

    def __init__(self, frontier: Frontier, pool: Candidates, rng: np.random.Generator) -> None:
        super().__init__(frontier, pool, rng)
        limits = frontier.problem.site.property_limits
        # Both limits of a property see the same error, from opposite sides.
        errors = rng.normal(size=(DRAWS // 2, 1, len(limits.as_written)))[:, :, limits.property]
        self._draws = np.concatenate([errors, -errors]) * limits.sign

    def score(self, candidates: Candidates) -> Floats:
        mean, sd = self._pressure(candidates)
        squares = (mean + sd * self._draws).clip(0) ** 2
        sampled = self._penalties(candidates.feed, squares) - candidates.loading
        gain = self._best[candidates.feed] - sampled
        # Where no draw improves, the nearest miss comes first.
        score: Floats = np.where(gain.max(axis=0) > 0, gain.clip(0).mean(axis=0), gain.max(axis=0))
        return score
