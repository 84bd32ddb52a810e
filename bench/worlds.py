"""Simulated worlds whose truth is known, and does not have the default model's form.

Oxides are in standard deviations of the starter's training glasses, and sd is a property's noise.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bench.common import benchmark_feeds, errorless_plant
from models import simulation
from vitrify.formulation.plant import Plant
from vitrify.surrogates.base import Expansion, Surrogate
from vitrify.surrogates.combinations import blend
from vitrify.surrogates.quadratic import Quadratic

_USUAL = simulation.draw_glasses(20_000, np.random.default_rng(0))
CENTRE, SPREAD = _USUAL.mean(axis=0), _USUAL.std(axis=0)
SODA = np.equal(simulation.COMPONENTS, "Na2O") / SPREAD


@dataclass(frozen=True)
class World:
    """One draw of a world: its truth, and the glasses that were melted."""

    plant: Plant
    feeds: Callable
    truth: dict[str, Surrogate]
    """On the modelling scale."""
    noise: dict[str, Surrogate]
    """The variance of one laboratory's measurement."""
    scales: dict[str, str]
    lowest: np.ndarray
    highest: np.ndarray
    glasses: np.ndarray
    studies: np.ndarray | None = None
    names_studies: bool = True
    """Whether its table has a column of them."""
    bias_sd: float = 0.0
    """Of a laboratory, in sd."""
    errors: Callable = field(default=lambda rng, count: rng.normal(size=count))
    """With a variance of 1."""

    def measure(self, name, glasses, rng, studies=None):
        """With no `studies`, each glass goes to a new laboratory. A pass is 1, and a fail 0."""
        if self.scales[name] == "logit":
            return 1.0 * (rng.logistic(size=len(glasses)) < self.truth[name].predict(glasses))
        studies = np.arange(len(glasses)) if studies is None else studies
        bias = rng.normal(0, self.bias_sd, studies.max() + 1)[studies]
        error = self.errors(rng, len(glasses)) + bias
        return (
            self.truth[name].predict(glasses) + np.sqrt(self.noise[name].predict(glasses)) * error
        )


class Truth(Surrogate):
    def write(self, algebra, glass):
        raise NotImplementedError("the truth is only solved by sqp")


@dataclass(frozen=True)
class Formula(Truth):
    """Any function, with derivatives by central differences."""

    function: Callable
    hessian: np.ndarray | None = None
    """One for all glasses, if that is near enough to steer by."""

    def predict(self, glasses):
        return self.function(glasses)

    def expand(self, glasses):
        slopes = partial(_differences, self.function, step=1e-6)
        hessian = _differences(slopes, glasses, 1e-4) if self.hessian is None else self.hessian
        hessian = np.broadcast_to((hessian + hessian.mT) / 2, (*glasses.shape, glasses.shape[1]))
        return Expansion(self.function(glasses), slopes(glasses), hessian)


def _differences(function, glasses, step):
    size = glasses.shape[1]
    ahead, behind = (
        function((glasses[:, None] + own * np.eye(size)).reshape(-1, size)) for own in (step, -step)
    )
    return (ahead - behind).reshape(*glasses.shape, *ahead.shape[1:]) / (2 * step)


@dataclass(frozen=True)
class Ridges(Truth):
    """Σ sizes · curve(g · directions + phases). `curve` gives a value and its two derivatives."""

    curve: Callable
    directions: np.ndarray
    phases: np.ndarray
    sizes: np.ndarray

    def predict(self, glasses):
        return self.curve(glasses @ self.directions + self.phases)[0] @ self.sizes

    def expand(self, glasses):
        value, slope, bend = self.curve(glasses @ self.directions + self.phases)
        hessian = (self.directions * (bend * self.sizes)[:, None]) @ self.directions.T
        return Expansion(value @ self.sizes, slope * self.sizes @ self.directions.T, hessian)


def _published(name):
    half = np.zeros((len(CENTRE),) * 2)
    for *pair, weight in simulation.PUBLISHED[name].get("products", ()):
        half[tuple(map(simulation.COMPONENTS.index, pair))] = weight
    return Formula(lambda glasses: simulation.true_values(name, glasses), half + half.T)


def starter(rng, count=566):
    return World(
        errorless_plant(),
        benchmark_feeds,
        {name: _published(name) for name in simulation.NOISE_SD},
        {name: Quadratic.flat(sd**2, len(CENTRE)) for name, sd in simulation.NOISE_SD.items()},
        simulation.SCALES,
        simulation.LOWEST,
        simulation.HIGHEST,
        simulation.draw_glasses(count, rng),
    )


def few(rng):
    return starter(rng, 150)


def with_addition(world, addition):
    """Each property gains `addition(its sd)`."""
    truth = {
        name: blend([own, addition(simulation.NOISE_SD[name])], 1)
        for name, own in world.truth.items()
    }
    return replace(world, truth=truth)


def wavy(rng):
    """Each property gains a smooth random function of 1.5 sd, with a length scale of 4.5."""

    def waves(sd, count=200):
        return Ridges(
            lambda x: (cosine := np.cos(x), -np.sin(x), -cosine),
            rng.normal(size=(len(CENTRE), count)) / (4.5 * SPREAD[:, None]),
            rng.uniform(0, 2 * np.pi, count),
            np.full(count, 1.5 * sd * np.sqrt(2 / count)),
        )

    return with_addition(starter(rng, 300), waves)


def uneven(rng):
    """The noise is multiplied by exp(0.4 Na2O)."""
    rate = 2 * 0.4 * SODA
    noise = {
        name: Ridges(
            lambda x: (np.exp(x),) * 3, rate[:, None], np.array([-rate @ CENTRE]), np.array([sd**2])
        )
        for name, sd in simulation.NOISE_SD.items()
    }
    return replace(starter(rng, 300), noise=noise)


def studies(rng):
    """15 studies, each pulled 55% towards one real glass, and each with a bias of 0.7 sd."""
    world, study = starter(rng, 300), np.arange(300) % 15
    centres = rng.choice(simulation.REAL_GLASSES, 15, replace=False)
    glasses = 0.45 * world.glasses + 0.55 * centres[study]
    glasses /= glasses.sum(axis=1, keepdims=True)
    return replace(world, glasses=glasses, studies=study, bias_sd=0.7)


def unnamed_studies(rng):
    """The same, in a table that does not say which glass is from which study."""
    return replace(studies(rng), names_studies=False)
