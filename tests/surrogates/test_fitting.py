"""The fits that are written here for speed, against scikit-learn and plain least squares."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor

from tests.surrogates.samples import NOISE_SD, glasses, simulated, truth
from vitrify.surrogates.backpropagation import NetworkLoss
from vitrify.surrogates.base import Sample
from vitrify.surrogates.forest import grow_forest
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.piecewise import linear_fit
from vitrify.surrogates.scaling import input_scaling
from vitrify.surrogates.support_vectors import SupportVectors

FRESH = glasses(1000, 9)


def error_of(model):
    return np.sqrt(np.mean((model.predict(FRESH) - truth(FRESH)) ** 2))


@pytest.mark.parametrize(("rows", "noise"), [(12, 1), (80, 0.1), (80, 5)])
def test_the_linear_fit_is_ridge_cv(rows, noise):
    sample = simulated(rows, noise=noise)
    centre, factor = input_scaling(sample.glasses)
    peer = RidgeCV(np.logspace(-4, 5, 19)).fit((sample.glasses - centre) * factor, sample.values)
    ours = linear_fit(sample.glasses, sample.values).predict(FRESH)
    assert ours == pytest.approx(peer.predict((FRESH - centre) * factor))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_a_network_takes_the_steps_of_scikit_learn(activation):
    sample = simulated()
    rows = sample.glasses, sample.values
    peer = MLPRegressor(
        hidden_layer_sizes=[5, 3],
        activation=activation,
        solver="lbfgs",
        alpha=0.5,
        max_iter=10,
        random_state=3,
    ).fit(*rows)
    layers = NetworkLoss(*rows, [5, 3], activation, 0.5).minimised(10, 3)
    for layer, weights, biases in zip(layers, peer.coefs_, peer.intercepts_, strict=True):
        assert layer == pytest.approx(np.vstack([weights, biases]), abs=1e-6)


@pytest.mark.parametrize("learner", [NeuralNetwork(), SupportVectors()], ids=["mlp", "svr"])
def test_the_looser_arithmetic_for_many_rows_stays_far_inside_the_noise(learner):
    assert error_of(learner.fit(simulated(2100), 0).mean) < NOISE_SD / 3


@pytest.mark.parametrize(("rows", "depth"), [(100, 3), (1000, 7)])
def test_a_forest_is_as_accurate_as_that_of_scikit_learn(rows, depth):
    sample = simulated(rows)
    peer = RandomForestRegressor(
        60, max_depth=depth, min_samples_leaf=5, max_features=0.5, random_state=0
    ).fit(sample.glasses, sample.values)
    ours = grow_forest(sample.glasses, sample.values, 60, depth, 5, 0)
    assert error_of(ours) < 1.08 * error_of(peer)
    assert ours.depth == depth


def test_a_forest_of_one_glass_is_flat():
    forest = grow_forest(np.full((30, 2), 0.5), np.full(30, 3.0), 4, 3, 2, 0)
    assert forest.predict(np.eye(2)) == pytest.approx(3)


def test_the_true_products_are_found_among_more_than_the_shortlist():
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet(np.full(25, 5), 400)
    pairs = rng.choice(list(combinations_with_replacement(range(25), 2)), 3, replace=False)
    values = fractions @ rng.normal(size=25) + 100 * fractions[:, pairs].prod(2).sum(1)
    sample = Sample(tuple(map(str, range(25))), fractions, rng.normal(values, 1e-3), np.arange(400))
    hessian = PartialQuadraticMixture().fit(sample, 0).mean.hessian
    assert np.argwhere(np.triu(np.abs(hessian)) > 50).tolist() == sorted(pairs.tolist())
