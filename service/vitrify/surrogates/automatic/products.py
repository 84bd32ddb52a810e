"""A process whose kernel is linear plus products of two components, averaged over which products.

    k(g, h) = Σ_m prior_m · φ_m(g) φ_m(h),    φ = 1, each z_i, and the chosen z_i z_j

z is a glass in standard deviations. Few of the products matter and the data seldom say exactly
which. Settling on one choice gives intervals that are too narrow where an optimiser looks, so the
posterior is averaged over choices, by a chain that adds or drops one product at a time.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.surrogates.base import Sample
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.scaling import input_scaling, value_scaling

MOST_IN_PRODUCTS = 30
CHAIN_STEPS = 400
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Features:
    """1, then each component in standard deviations, then products of two."""

    centre: Floats
    factor: Floats
    pairs: Integers

    @property
    def linear(self) -> slice:
        return slice(0, 1 + len(self.centre))

    def at(self, glasses: Floats) -> Floats:
        z = (glasses - self.centre) * self.factor
        return np.column_stack(
            [np.ones(len(z)), z, z[:, self.pairs[:, 0]] * z[:, self.pairs[:, 1]]]
        )

    def as_form(self, weights: Floats) -> Floats:
        """The symmetric M for which weights · φ = (1, z)' M (1, z)."""
        form = np.zeros((self.linear.stop,) * 2)
        form[0] = weights[self.linear]
        form[1 + self.pairs[:, 0], 1 + self.pairs[:, 1]] = weights[self.linear.stop :]
        symmetric: Floats = (form + form.T) / 2
        return symmetric

    def as_quadratic(self, form: Floats) -> Quadratic:
        """(1, z)' form (1, z) as a function of the glass."""
        origin = np.append(1, -self.centre * self.factor)
        hessian = 2 * form[1:, 1:] * np.outer(self.factor, self.factor)
        return Quadratic(
            float(origin @ form @ origin), 2 * form[1:] @ origin * self.factor, hessian
        )


@dataclass(frozen=True)
class ProductProcess:
    """The posterior of the features' weights."""

    features: Features
    weights: Floats
    covariance: Floats
    linear_covariance: Floats
    """What the covariance would be with no products."""
    noise: float

    @property
    def mean(self) -> Quadratic:
        return self.features.as_quadratic(self.features.as_form(self.weights))


def fit_products(sample: Sample, seed: int) -> ProductProcess:
    centre, scaling = input_scaling(sample.glasses)
    spread = sample.glasses.std(axis=0) * (scaling > 0)
    factor = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    # A trace oxide is expected to matter less than silica, but more than in proportion.
    weight = np.maximum(spread / (np.sqrt(np.mean(spread**2)) or 1), 1e-6)
    offset, scale = value_scaling(sample.values)
    prior = np.append(1, weight / 4) * scale**2

    plain = Features(centre, factor, np.empty((0, 2), np.intp))
    linear = _Chain(plain, sample, offset, prior, scale**2)
    linear.climb()
    effect = np.abs(linear.weights[1:]) + np.sqrt(linear.noise) * weight
    members = np.sort(np.argsort(-effect)[: min(MOST_IN_PRODUCTS, np.count_nonzero(factor))])
    pairs = np.reshape(list(combinations_with_replacement(members, 2)), (-1, 2)).astype(np.intp)
    features = Features(centre, factor, pairs)
    prior = np.append(prior, 0.1 * linear.noise * weight[pairs].prod(axis=1) ** 1.4)

    chain = _Chain(features, sample, offset, prior, linear.noise)
    chain.climb()
    weights, covariance, noise = chain.average(np.random.default_rng(seed))
    weights[0] += offset
    return ProductProcess(features, weights, covariance, noise * linear.inverse, noise)


class _Chain:
    """Which products are in the kernel, with the weights and the noise integrated out."""

    def __init__(
        self, features: Features, sample: Sample, offset: float, prior: Floats, noise: float
    ) -> None:
        values = sample.values - offset
        self._rows, self._square = len(values), float(values @ values)
        self._gram, self._moment = np.zeros((len(prior),) * 2), np.zeros(len(prior))
        for start in range(0, self._rows, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            block = features.at(sample.glasses[rows])
            self._gram += block.T @ block
            self._moment += values[rows] @ block
        self._prior, self._linear = prior, features.linear
        self._least_noise = 1e-8 * prior[0]
        self._ratio = prior / noise
        self._chosen: Flags = np.arange(len(prior)) < features.linear.stop
        self._condition()

    def climb(self) -> None:
        """Make the best change until none helps, learning the size of the noise on the way."""
        for step in range(2 * len(self._prior)):
            self._ratio = self._prior / self.noise
            self._condition()
            odds = self._log_odds()
            if odds.max() > 0:
                self._chosen[odds.argmax()] ^= True
            elif step >= 3:
                break
        self._condition()

    def average(self, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
        """The weights' mean and covariance, and the noise, each choice counted for its stay."""
        first, second = np.zeros_like(self._moment), np.zeros_like(self._gram)
        noise = total = 0.0
        for _ in range(CHAIN_STEPS):
            rates = np.exp(-np.logaddexp(0, -self._log_odds())).cumsum()
            stay, chosen = 1 / (rates[-1] + 1e-12), np.flatnonzero(self._chosen)
            first[chosen] += stay * self.weights
            own = self.noise * self.inverse + np.outer(self.weights, self.weights)
            second[np.ix_(chosen, chosen)] += stay * own
            noise, total = noise + stay * self.noise, total + stay
            if rates[-1] == 0:
                break
            self._chosen[np.searchsorted(rates, rng.random() * rates[-1], side="right")] ^= True
            self._condition()
        mean = first / total
        return mean, second / total - np.outer(mean, mean), noise / total

    def _condition(self) -> None:
        chosen = self._chosen
        self._cross = self._gram[:, chosen]
        self.inverse = np.linalg.inv(self._cross[chosen] + np.diag(1 / self._ratio[chosen]))
        self.weights = self.inverse @ self._moment[chosen]
        misfit = self._square - self.weights @ self._moment[chosen]
        self.noise = max(float(misfit) / self._rows, self._least_noise)

    def _log_odds(self) -> Floats:
        """For each product, of the kernel with it added or dropped against the present one."""
        chosen, ratio, misfit = self._chosen, self._ratio, self.noise * self._rows
        novelty = np.maximum(
            self._gram.diagonal() - np.vecdot(self._cross @ self.inverse, self._cross), 0
        )
        relief = (self._moment - self._cross @ self.weights) ** 2 / (novelty + 1 / ratio)
        complexity = np.log1p(ratio * novelty)
        own = np.maximum(self.inverse.diagonal(), 1e-300)
        relief[chosen], complexity[chosen] = -(self.weights**2) / own, np.log(own / ratio[chosen])
        left = np.maximum(1 - relief / misfit, self._least_noise / self.noise)
        # A beta-binomial prior: every further product must earn its place among the candidates.
        count, candidates = chosen.sum() - self._linear.stop, len(chosen) - self._linear.stop
        spare = 1.1 * candidates + 1 - count
        rarity = np.where(chosen, -np.log(max(count, 1) / (spare + 1)), np.log((count + 1) / spare))
        odds: Floats = rarity - (complexity + self._rows * np.log(left)) / 2
        odds[self._linear] = -np.inf
        return odds
