"""The short cuts that fits take on large tables, against the known truth."""

from itertools import combinations_with_replacement

import numpy as np

from tests.surrogates.samples import NOISE_SD, glasses, simulated, truth
from vitrify.surrogates.base import Sample
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.support_vectors import SupportVectors

FRESH = glasses(1000, 9)


def error_of(model):
    return np.sqrt(np.mean((model.predict(FRESH) - truth(FRESH)) ** 2))


def test_the_looser_tolerance_for_many_rows_stays_far_inside_the_noise():
    assert error_of(SupportVectors().fit(simulated(2100), 0).mean) < NOISE_SD / 3


def test_the_true_products_are_found_among_more_than_the_shortlist():
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet(np.full(25, 5), 400)
    pairs = rng.choice(list(combinations_with_replacement(range(25), 2)), 3, replace=False)
    values = fractions @ rng.normal(size=25) + 100 * fractions[:, pairs].prod(2).sum(1)
    sample = Sample(tuple(map(str, range(25))), fractions, rng.normal(values, 1e-3), np.arange(400))
    hessian = PartialQuadraticMixture().fit(sample, 0).mean.hessian
    assert np.argwhere(np.triu(np.abs(hessian)) > 50).tolist() == sorted(pairs.tolist())
