"""Small simulated tables with a known truth, and the one measured table."""

import csv
from pathlib import Path

import numpy as np

from vitrify.surrogates.base import Sample

COMPONENTS = ("SiO2", "Na2O", "B2O3", "Others")
NOISE_SD = 0.1


def glasses(count, seed=0):
    return np.random.default_rng(seed).dirichlet([8, 4, 3, 2], count)


def truth(g):
    return g @ [1.0, -4.0, 2.0, 0.5] + 20 * g[:, 0] * g[:, 1]


def simulated(count=80, seed=0, noise=NOISE_SD):
    g = glasses(count, seed)
    values = truth(g) + np.random.default_rng([seed, 1]).normal(0, noise, count)
    return Sample(COMPONENTS, g, values, np.arange(count))


def chance_of_passing(g):
    return 1 / (1 + np.exp(-(20 * (g[:, 0] - 0.47) - 10 * (g[:, 1] - 0.24))))


def pass_fail(count=100, seed=0):
    g = glasses(count, seed)
    passed = np.random.default_rng([seed, 1]).random(count) < chance_of_passing(g)
    return Sample(COMPONENTS, g, passed.astype(float), np.arange(count))


def measured_conductivity():
    with (Path(__file__).parents[1] / "data" / "sciglass_conductivity.csv").open() as file:
        header, *rows = csv.reader(file)
    table = np.array([row[1:] for row in rows], float)
    return Sample(tuple(header[1:-1]), table[:, :-1], np.log(table[:, -1]), np.arange(len(table)))
