"""Method `loading_gain`: the loading that a glass's results would free, summed over the feeds.

    gain(g) = Σ price · (how much g narrows the interval at a feed's recipe)
            + Σ price · (how far g extends a bound of the range that a feed presses on)

Neither depends on what the laboratory finds, so each pick is counted before the next is chosen.
A model gives variances only. Covariances are those of the Bayesian linear model with the nearest
variances: variance(g) = noise + φ(g)' Σ φ(g), where φ is 1 and the composition.
"""

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.site import Site
from vitrify.learning.experiments.candidates import (
    Candidates,
    calibrated,
    chance_of_passing,
    spans,
)
from vitrify.learning.experiments.frontier import Frontier

PLAUSIBLE_SD = 3.0  # farther outside a limit, a glass says little about those that meet it
_MOST_AXES = 24
_PROBES = 1500
_ROWS_IF_UNKNOWN = 100


class LoadingGain:
    def __init__(self, frontier: Frontier, pool: Candidates, rng: np.random.Generator) -> None:
        self._frontier, site = frontier, frontier.problem.site
        self._site, self._limits = site, site.property_limits
        recipes = frontier.recipes.glass.copy()
        chance = chance_of_passing(site, pool)
        for feed in np.intersect1d(np.flatnonzero(~frontier.has_recipe), pool.feed):
            recipes[feed] = pool.glass[np.where(pool.feed == feed, chance, -1).argmax()]

        # Blends of real candidates and the centre, so that every probe is a possible glass.
        first, second = pool.glass[rng.integers(len(pool), size=(2, _PROBES))]
        shares = rng.dirichlet([0.5, 0.3, 0.2], _PROBES).T[:, :, None]
        probes = shares[0] * first + shares[1] * second + shares[2] * site.centre
        offsets = (probes - site.centre) / spans(site)
        spread, axes = np.linalg.eigh(offsets.T @ offsets)
        self._axes = (axes[:, spread > 1e-6 * spread[-1]] / spans(site)[:, None])[:, -_MOST_AXES:]

        self._is_pass_fail = np.array([scale == "logit" for scale in site.scales])
        self._noise, self._covariance = _linear_model(
            site, probes, self._features(probes), self._is_pass_fail
        )
        self._targets = self._features(recipes)
        self._prices = frontier.prices @ np.eye(len(site.models))[self._limits.property]
        self._extended = np.zeros(len(site.linear_limits.names))
        self._weigh()

    def score(self, candidates: Candidates) -> Floats:
        features = self._features(candidates.glass)
        doubt = np.vecdot(features @ self._covariance, features)
        narrowing = np.vecdot(features @ self._worth, features) / (
            doubt + self._noise_at(candidates)
        )
        gain = narrowing.sum(axis=0) + self._range_gain(candidates.glass)
        sd = np.maximum(candidates.sd, self._site.typical_sd * (candidates.sd < 1e-6))
        excess = np.maximum(-candidates.room / sd - PLAUSIBLE_SD, 0)
        score: Floats = gain / (1 + np.vecdot(excess, excess))
        return score

    def note(self, pick: Candidates) -> None:
        features = self._features(pick.glass)[0]
        shared = self._covariance @ features
        total = shared @ features + self._noise_at(pick)[:, 0]
        self._covariance -= shared[:, :, None] * shared[:, None] / total[:, None, None]
        beyond = -self._site.linear_limits.weights @ pick.glass[0]
        self._extended = np.maximum(self._extended, beyond)
        self._weigh()

    def _weigh(self) -> None:
        """A half width z · sd shrinks by z / (2 sd) for each unit of variance that goes."""
        shared = self._targets @ self._covariance
        sd = np.sqrt(self._noise[:, None] + np.vecdot(shared, self._targets))
        weights = self._prices.T * self._frontier.problem.level.process / (2 * sd)
        self._worth = (shared * weights[:, :, None]).mT @ shared

    def _range_gain(self, glasses: Floats) -> Floats:
        frontier, gain = self._frontier, np.zeros(len(glasses))
        for limit in np.flatnonzero(frontier.range_prices.any(axis=0)):
            beyond = -glasses @ self._site.linear_limits.weights[limit]
            feeds = frontier.range_prices[:, limit] > 0
            used = np.minimum(beyond[:, None], frontier.range_wanted[feeds, limit])
            gain += (used - self._extended[limit]).clip(0) @ frontier.range_prices[feeds, limit]
        return gain

    def _noise_at(self, candidates: Candidates) -> Floats:
        """(properties, glasses). A pass or a fail tells as much as a variance of 1 / p(1 - p)."""
        of_outcome = 2 + 2 * np.cosh(candidates.mean.T.clip(-30, 30))
        return np.where(self._is_pass_fail[:, None], of_outcome, self._noise[:, None])

    def _features(self, glasses: Floats) -> Floats:
        return np.column_stack([np.ones(len(glasses)), (glasses - self._site.centre) @ self._axes])


def _linear_model(
    site: Site, probes: Floats, features: Floats, is_pass_fail: Flags
) -> tuple[Floats, Floats]:
    """Each property's noise, and the Σ that best gives the rest of its variance at `probes`."""
    variance = calibrated(site, np.vstack([site.centre, probes]))[1] ** 2
    rows = np.array(
        [own.model.record.get("rows") or _ROWS_IF_UNKNOWN for own in site.models.values()]
    )
    # The variance of log-odds holds no noise.
    noise = np.where(is_pass_fail, 0, variance.min(axis=0) * rows / (rows + 1))
    size = features.shape[1]
    first, second = np.triu_indices(size)
    terms = features[:, first] * features[:, second]
    gram = terms.T @ terms
    gram += 1e-10 * gram.trace() / len(gram) * np.eye(len(gram))
    form = np.zeros((len(noise), size, size))
    form[:, first, second] = np.linalg.solve(gram, terms.T @ (variance[1:] - noise)).T
    values, vectors = np.linalg.eigh((form + form.mT) / 2)
    # No fit to so many rows is surer than this, even one whose interval never widens.
    least = np.where(is_pass_fail, 4, noise) / rows
    return noise, (vectors * np.maximum(values, least[:, None])[:, None]) @ vectors.mT
