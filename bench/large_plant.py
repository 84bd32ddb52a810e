"""A simulated plant of 60 components, 20 chemicals and 12 properties, with tables of any length.

Every function is invented. Nine properties are linear with a few products. Three also have a ripple
that no quadratic follows, so that the default model serves them with its kernel.
"""

import numpy as np

from vitrify.chemistry.elements import CUSTOMARY_FORM
from vitrify.chemistry.feed import Feed
from vitrify.formulation.plant import Plant
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample

FORMERS = {"SiO2": 42, "B2O3": 11, "Na2O": 9, "Al2O3": 5, "CaO": 3, "Li2O": 2, "Fe2O3": 3}
FORMERS |= dict.fromkeys(["ZrO2", "ZnO", "MgO", "K2O", "TiO2", "V2O5", "P2O5", "SnO2"], 1)
FORMERS |= dict.fromkeys(["BaO", "MnO", "La2O3", "SrO", "Y2O3"], 0.8)
"""The typical wt% of each oxide that a chemical brings."""
WASTES = [oxide for oxide in CUSTOMARY_FORM.values() if oxide not in FORMERS][:39]
COMPONENTS = (*FORMERS, *WASTES, "Others")
PROPERTIES = tuple(f"property_{letter}" for letter in "abcdefghijkl")
RIPPLED, NOISE_SD, ROWS = 3, 0.1, 5000
_IN_WASTE = np.array([3, 0, 14, 8, 1, 0, 10, 4, *[0.5] * 12, *[1.35] * 40]) / 100
_TYPICAL = 0.7 * np.array([*FORMERS.values(), *[0] * 40]) / sum(FORMERS.values()) + 0.3 * _IN_WASTE


class LargePlant:
    def __init__(self, seed):
        rng, size = np.random.default_rng([seed, 60]), len(COMPONENTS)
        self._seed, usual = seed, self.draw_glasses(2000, rng)
        self._centre, self._spread = usual.mean(axis=0), usual.std(axis=0)
        self._linear = rng.normal(0, 1, (len(PROPERTIES), size)) * self._spread**0.5
        self._linear[:, len(FORMERS) :] += 0.03  # waste makes every property worse
        self._pairs = rng.integers(0, 8, (len(PROPERTIES), 2, 4))
        self._products = rng.normal(0, 0.05, (len(PROPERTIES), 4))
        self._ripples = rng.normal(0, 0.8, (RIPPLED, 3))
        limits = np.quantile(self.true_values(usual), [0.1, 0.75], axis=0).round(2).T.tolist()
        self.plant = Plant(
            name="large",
            components=COMPONENTS,
            chemicals={
                f"{oxide}_powder": {"formula": oxide, "price_per_kg": 1 + number}
                for number, oxide in enumerate(FORMERS)
            },
            properties={
                name: {"model": name, "unit": "index", "maximum": most}
                | ({"minimum": least} if number % 4 == 0 else {})
                for number, (name, (least, most)) in enumerate(zip(PROPERTIES, limits, strict=True))
            },
            feed={"rsd": 0.03},
            reference_feeds=self.feeds(4, seed + 1),
        )

    @staticmethod
    def draw_glasses(count, rng):
        glasses = _TYPICAL * rng.uniform(0, 2, (count, len(COMPONENTS)))
        glasses[:, 0] = _TYPICAL[0] * rng.uniform(0.7, 1.3, count)
        glasses[:, len(FORMERS) :] *= rng.uniform(0.4, 1.8, (count, 1))
        return glasses / glasses.sum(axis=1, keepdims=True)

    def true_values(self, glasses):
        scaled = (glasses - self._centre) / self._spread
        pairs = scaled[:, self._pairs].prod(axis=2)
        values = scaled @ self._linear.T + np.vecdot(pairs, self._products)
        values[:, :RIPPLED] += 0.3 * np.sin(scaled[:, :3] @ self._ripples.T)
        return values

    def training_data(self, rows=ROWS):
        rng = np.random.default_rng([self._seed, rows])
        glasses = self.draw_glasses(rows, rng)
        return glasses, rng.normal(self.true_values(glasses), NOISE_SD)

    def write_table(self, path, rows=ROWS):
        header = ",".join([*COMPONENTS, *(f"{name} (index)" for name in PROPERTIES)])
        np.savetxt(
            path, np.hstack(self.training_data(rows)), "%.7g", ",", header=header, comments=""
        )
        return path

    def model(self, name, settings=None, rows=ROWS):
        glasses, values = self.training_data(rows)
        sample = Sample(COMPONENTS, glasses, values[:, PROPERTIES.index(name)], np.arange(rows))
        settings = settings or TrainingSettings()
        return train(sample, settings, unit="index", scale="linear", origin="simulated", data={})

    @staticmethod
    def feeds(count, seed):
        wastes = _IN_WASTE * 2 ** np.random.default_rng(seed).uniform(-1, 1, (count, 60))
        wastes *= 100 / wastes.sum(axis=1, keepdims=True)
        return [
            Feed(
                id=f"feed-{row}",
                unit="wt%",
                glass_mass_kg=1000,
                composition=dict(zip(COMPONENTS, waste, strict=True)),
            )
            for row, waste in enumerate(wastes.round(5).tolist())
        ]
