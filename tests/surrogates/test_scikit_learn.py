"""Each family against the library that defines it, and the import of users' estimators."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    PolynomialFeatures,
    PowerTransformer,
    StandardScaler,
)
from sklearn.svm import SVR, NuSVR

from tests.surrogates.samples import COMPONENTS, glasses, pass_fail, simulated
from vitrify.errors import InvalidInputError
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.gaussian_classifier import classification_evidence, latent_posterior
from vitrify.surrogates.inner_kernels import Dot
from vitrify.surrogates.logistic import Logistic
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.network import NeuralNetwork
from vitrify.surrogates.pipelines import from_estimator, input_matrix
from vitrify.surrogates.posterior import Noise, posterior
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.radial_kernels import Matern, Rbf
from vitrify.surrogates.scaling import input_scaling
from vitrify.surrogates.support_vectors import SupportVectors

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SAMPLE, NEW = simulated(60), glasses(30, 5)
X, Y = SAMPLE.glasses, SAMPLE.values
LENGTHS = np.array([0.3, 0.2, 0.5, 1.0])


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8)


def imported(estimator, values=Y):
    return from_estimator(estimator.fit(X, values), X, np.eye(4))


def scaled(points, seen=X):
    centre, factor = input_scaling(seen)
    return (points - centre) * factor


@pytest.mark.parametrize(
    "kernel",
    [
        2 * (sk.RBF(LENGTHS) + sk.WhiteKernel(0.1)),
        sk.Matern(LENGTHS, nu=1.5) + sk.DotProduct(0.5),
        sk.Matern(0.3, nu=2.5) * sk.DotProduct(),
        sk.Matern(0.3, nu=3.5),
        sk.Matern(0.3, nu=np.inf),
        sk.RationalQuadratic(0.4, 0.6),
        sk.ExpSineSquared(0.2, 30.0),
        sk.DotProduct() ** 2,
        sk.DotProduct() ** 3,
    ],
    ids=str,
)
def test_gaussian_processes(kernel):
    process = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None, normalize_y=True)
    fit = imported(process)
    mean, sd = process.predict(NEW, return_std=True)
    same(fit.mean.predict(NEW), mean)
    same(fit.variance.predict(NEW), sd**2 + 0.01 * Y.var())


def test_our_exact_posterior():
    theirs = 3 * sk.Matern(LENGTHS, nu=2.5) + sk.DotProduct(1) + sk.WhiteKernel(0.02)
    mean, sd = (
        GaussianProcessRegressor(theirs, alpha=0, optimizer=None).fit(X, Y).predict(NEW, True)
    )
    kernel = 3 * Matern(LENGTHS**-2) + Dot(np.ones(4), np.zeros(4), 1.0)
    exact = posterior(kernel, Noise(0.02), SAMPLE, prior_mean=0)
    same(exact.mean.predict(NEW), mean)
    same(exact.variance.predict(NEW), sd**2)


def test_our_sparse_posterior_against_the_formulas_of_titsias():
    fit = posterior(Matern(LENGTHS**-2), Noise(0.02), SAMPLE, prior_mean=0, inducing_points=15)
    k, points = sk.Matern(LENGTHS, nu=2.5), fit.variance.points
    seen, new = k(points, X), k(NEW, points)
    covariance = np.linalg.inv(k(points) + seen @ seen.T / 0.02)
    explained = new @ (np.linalg.inv(k(points)) - covariance) @ new.T
    assert len(points) == 15
    same(fit.mean.predict(NEW), new @ covariance @ seen @ Y / 0.02)
    same(fit.variance.predict(NEW), 1.02 - explained.diagonal())


@pytest.mark.parametrize("variant", ["epsilon", "nu"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_support_vectors(variant, kernel):
    shared = {"kernel": kernel, "gamma": 0.05, "C": 10, "coef0": 0.2}
    machine = SVR(epsilon=0.05, **shared) if variant == "epsilon" else NuSVR(**shared)
    machine.fit(scaled(X), (Y - Y.mean()) / Y.std())
    ours = SupportVectors(variant=variant, kernel=kernel, gamma=0.05, offset=0.2).fit(SAMPLE, 0)
    same(ours.mean.predict(NEW), machine.predict(scaled(NEW)) * Y.std() + Y.mean())
    same(imported(machine).mean.predict(NEW), machine.predict(NEW))


@pytest.mark.parametrize("activation", ["tanh", "logistic"])
def test_networks(activation):
    theirs = MLPRegressor(
        hidden_layer_sizes=(5, 3), activation=activation, solver="lbfgs", alpha=1, random_state=3
    )
    theirs.set_params(max_iter=30).fit(scaled(X), (Y - Y.mean()) / Y.std())
    ours = NeuralNetwork(layers=[5, 3], activation=activation, iterations=30).fit(SAMPLE, 3)
    same(ours.mean.predict(NEW), theirs.predict(scaled(NEW)) * Y.std() + Y.mean())


def test_mixture_model():
    def terms(g):
        return np.column_stack([g, g[:, 0] * g[:, 1], g[:, 2] ** 2])

    ours = PartialQuadraticMixture(products=[("Na2O", "SiO2"), ("B2O3", "B2O3")]).fit(SAMPLE, 0)
    theirs = LinearRegression(fit_intercept=False).fit(terms(X), Y)
    same(ours.mean.predict(NEW), theirs.predict(terms(NEW)))


def test_logistic_regression():
    sample = pass_fail()
    # liblinear is the solver that puts a prior on the intercept too.
    theirs = LogisticRegression(C=9, solver="liblinear", intercept_scaling=100 / 3, tol=1e-14)
    theirs.fit(scaled(sample.glasses, sample.glasses), sample.values)
    odds = theirs.decision_function(scaled(NEW, sample.glasses))
    np.testing.assert_allclose(Logistic().fit(sample, 0).mean.predict(NEW), odds, atol=1e-5)


def test_gaussian_process_classifier():
    sample, kernel = pass_fail(60), 4 * Matern(LENGTHS**-2, 1.5)
    theirs = GaussianProcessClassifier(4 * sk.Matern(LENGTHS, nu=1.5), optimizer=None)
    mean, variance = theirs.fit(sample.glasses, sample.values).latent_mean_and_variance(NEW)
    fit = latent_posterior(kernel, sample)
    np.testing.assert_allclose(fit.mean.predict(NEW), mean, atol=1e-6)
    np.testing.assert_allclose(fit.variance.predict(NEW), variance, atol=1e-5)
    covariance = Basis(kernel, sample.glasses).at(sample.glasses).value
    value, _ = classification_evidence(sample.values)(covariance)
    assert -value == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), PolynomialFeatures(2), Ridge()),
        make_pipeline(StandardScaler(), PCA(3), "passthrough", SVR()),
        make_pipeline(MinMaxScaler(), MLPRegressor(activation="tanh", max_iter=5, random_state=0)),
        MLPRegressor(activation="identity", max_iter=5, random_state=0),
        TransformedTargetRegressor(
            make_pipeline(MinMaxScaler(), NuSVR()), transformer=MinMaxScaler()
        ),
        GridSearchCV(make_pipeline(StandardScaler(), SVR()), {"svr__C": [1, 10]}, cv=2),
        SVR(epsilon=100),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_pipelines(estimator):
    same(imported(estimator).mean.predict(NEW), estimator.predict(NEW))


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), MLPClassifier(activation="tanh", max_iter=5, random_state=0)],
    ids=["logistic", "network"],
)
def test_classifiers_become_log_odds(estimator):
    odds = imported(estimator, np.median(Y) < Y).mean.predict(NEW)
    same(1 / (1 + np.exp(-odds)), estimator.predict_proba(NEW)[:, 1])


def test_inputs_are_matched_by_name_and_unit():
    model = LinearRegression().fit(100 * X[:, [2, 0]], Y)
    expected = model.predict(100 * NEW[:, [2, 0]])
    with pytest.raises(InvalidInputError, match="takes 2 inputs"):
        input_matrix(model, COMPONENTS, "wt%")
    model.feature_names_in_ = np.array(["B2O3", "SiO2"], object)
    mean = from_estimator(model, X, input_matrix(model, COMPONENTS, "wt%")).mean
    assert isinstance(mean, Quadratic)
    same(mean.predict(NEW), expected)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (make_pipeline(PowerTransformer(), RandomForestRegressor(3)), "cannot be reproduced"),
        (make_pipeline(PolynomialFeatures(3), Ridge(1e-3)), "cannot be reproduced"),
        (make_pipeline(PowerTransformer(), SVR()), "cannot be reproduced"),
        (TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), "reproduced"),
        (GaussianProcessRegressor(sk.Matern(nu=0.5), optimizer=None), "smoothness"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(estimator, cause):
    with pytest.raises(InvalidInputError, match=cause):
        imported(estimator, Y + 5)


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(InvalidInputError, match="not fitted"):
        from_estimator(SVR(), X, np.eye(4))


def test_a_linear_kernel_needs_no_points():
    assert isinstance(posterior(Dot(np.ones(4), np.zeros(4)), Noise(0.1), SAMPLE).mean, Quadratic)
    assert not isinstance(posterior(Rbf(np.ones(4)), Noise(0.1), SAMPLE).mean, Quadratic)
