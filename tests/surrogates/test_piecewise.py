"""Trees and ReLU networks: against scikit-learn, and their bounds against sampling."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from tests.surrogates.samples import glasses, simulated
from vitrify.errors import InvalidInputError
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates import stored
from vitrify.surrogates.combinations import Blend
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.pipelines import from_estimator
from vitrify.surrogates.tree_learners import BoostedTrees, LinearTree, RandomForest
from vitrify.uncertainty.checking import check

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SAMPLE = simulated(200)
X, Y = SAMPLE.glasses, SAMPLE.values
LEARNERS = {
    "gbt": BoostedTrees(),
    "forest": RandomForest(linear_base=False, depth=6),
    "linear_tree": LinearTree(),
    "relu": NeuralNetwork(activation="relu", layers=[10, 6], weight_decay=0.01),
}
every_learner = pytest.mark.parametrize("name", LEARNERS)


@cache
def fitted(name):
    return LEARNERS[name].fit(SAMPLE, 0).mean


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(5),
        ensemble.ExtraTreesRegressor(5),
        ensemble.GradientBoostingRegressor(n_estimators=10),
        ensemble.HistGradientBoostingRegressor(max_iter=10),
        make_pipeline(StandardScaler(), PCA(3), ensemble.RandomForestRegressor(5)),
        TransformedTargetRegressor(DecisionTreeRegressor(), transformer=StandardScaler()),
        make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(9, 5), max_iter=30)),
    ],
)
def test_an_import_predicts_what_its_source_does(estimator):
    model = from_estimator(estimator.fit(100 * X, Y), X, 100 * np.eye(4)).mean
    new = glasses(500, 3)
    assert not model.smooth
    np.testing.assert_allclose(model.predict(new), estimator.predict(100 * new), atol=1e-9)


def test_inputs_beside_a_threshold_round_as_in_scikit_learn():
    tree = DecisionTreeRegressor().fit(X[:, :1], Y)
    model = from_estimator(tree, X[:, :1], np.eye(1)).mean
    edges = np.append(tree.tree_.threshold, model.pieces.thresholds)
    steps = np.array([0, 1e-16, 3e-16, 1e-8, 3e-8, 6e-8])
    beside = (edges[:, None] * (1 + np.append(steps, -steps))).reshape(-1, 1)
    np.testing.assert_array_equal(model.predict(beside), tree.predict(beside))


@every_learner
@given(seed=st.integers(0, 1000), size=st.sampled_from([1e-4, 0.003, 0.05]))
@settings(derandomize=True, max_examples=10, deadline=None)
def test_an_enclosure_holds_every_point_within_reach(name, seed, size):
    model, random = fitted(name), np.random.default_rng(seed)
    centres, moves = glasses(5, seed), random.normal(0, size, (5, 3, 4))
    low, high, tilt = model.enclose(centres, moves)
    steps = random.uniform(-2, 2, (300, 5, 3)).clip(-1, 1)
    values = model.predict((centres + np.vecmat(steps, moves)).reshape(-1, 4)).reshape(300, 5)
    rest = values - np.vecdot(steps, tilt)
    assert (low - 1e-10 <= rest).all() and (rest <= high + 1e-10).all()


@every_learner
def test_an_enclosure_of_a_point_is_its_value(name):
    low, high, _ = fitted(name).enclose(X, np.zeros((len(X), 2, 4)))
    np.testing.assert_allclose([low, high], [fitted(name).predict(X)] * 2, atol=1e-10)


@every_learner
def test_the_gradient_is_the_trend_of_the_truth(name):
    more_soda = np.array([0, 1, -1, 0])
    true_slope = -6 + 20 * X[:, 0].mean()
    assert fitted(name).slope(X[:1])[1][0] @ more_soda == pytest.approx(true_slope, rel=0.6)


@every_learner
def test_a_saved_copy_is_exact_for_many_glasses_and_none(name):
    copy, many = stored.load(stored.dump(fitted(name))), glasses(5000, 2)
    np.testing.assert_array_equal(copy.predict(many), fitted(name).predict(many))
    assert copy.expand(many[:0]).hessian.shape == (0, 4, 4)


def test_a_linear_tree_finds_a_bend():
    values = 10 * np.abs(X[:, 1] - 0.24)
    model = LinearTree().fit(replace(SAMPLE, values=values), 0).mean
    new = glasses(300, 4)
    assert np.std(model.predict(new) - 10 * np.abs(new[:, 1] - 0.24)) < 0.3 * values.std()


def test_nodes_that_loop_are_refused():
    trees = fitted("gbt").pieces
    children = trees.children.copy()
    children[1] = 0
    with pytest.raises(ValueError, match="do not form trees"):
        replace(trees, children=children)


def test_trees_widen_away_from_the_data_and_cannot_hide_in_a_smooth_model():
    settings = TrainingSettings(surrogate=LinearTree())
    model = train(SAMPLE, settings, unit="1", scale="linear", origin="simulated", data={})
    assert model.record["widens_away_from_data"]
    hidden = replace(model.predictor, mean=Blend((model.predictor.mean,), np.ones(1), 0.0))
    with pytest.raises(InvalidInputError, match="not smooth"):
        check(replace(model, predictor=hidden))


@pytest.mark.parametrize("method", ["bootstrap", "resampling"])
def test_an_ensemble_of_relu_networks_is_refused(method):
    settings = TrainingSettings(surrogate=LEARNERS["relu"], interval={"method": method})
    with pytest.raises(InvalidInputError, match="scaled_conformal"):
        settings.method()
