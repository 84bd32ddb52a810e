"""The default Gaussian process, against known truths that do not have its form."""

from dataclasses import replace

import numpy as np
import pytest

from models import simulation
from tests.surrogates.samples import NOISE_SD, glasses, measured_conductivity, simulated, truth
from vitrify.learning.cross_validation import cross_validate
from vitrify.surrogates.alkali_features import input_matrix
from vitrify.surrogates.base import Sample
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.noise import noise_shape
from vitrify.surrogates.posterior import Noise, posterior
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.radial_kernels import Matern
from vitrify.surrogates.regression_search import likeliest_process
from vitrify.surrogates.warped import Warped
from vitrify.uncertainty.scaled_conformal import ScaledConformal

FRESH = glasses(300, 5)


def ripple(g):
    return np.sin(25 * g[:, 0])


def saturation(g):
    return 2 * np.log(g[:, 3] + 0.02) * np.log(g[:, 2] + 0.02)


def with_effect(effect, count):
    sample = simulated(count, noise=0.03)
    return replace(sample, values=sample.values + effect(sample.glasses))


def error_sd(fit, at):
    return np.sqrt(fit.variance.predict(at) - fit.noise.predict(at))


@pytest.mark.parametrize(("effect", "alkali_features"), [(ripple, False), (saturation, True)])
def test_it_follows_what_no_quadratic_can(effect, alkali_features):
    fit = GaussianProcess(alkali_features=alkali_features).fit(with_effect(effect, 150), 0)
    assert isinstance(fit.mean, Warped) == alkali_features
    errors = np.abs(fit.mean.predict(FRESH) - truth(FRESH) - effect(FRESH))
    assert np.median(errors) < 0.02
    assert np.mean(errors < 1.645 * error_sd(fit, FRESH)) > 0.88


def test_by_default_the_names_of_the_oxides_play_no_part():
    sample = with_effect(saturation, 60)
    first, second = (
        GaussianProcess().fit(replace(sample, components=names), 0).mean.predict(FRESH)
        for names in (("SiO2", "Li2O", "Na2O", "K2O"), ("P2O5", "Fe2O3", "ZnO", "Others"))
    )
    np.testing.assert_array_equal(first, second)


def test_it_allows_for_structure_that_it_has_not_seen():
    """A quadratic truth, and yet it doubts more in a gap of the data than at either edge."""
    whole = simulated(400, noise=0.01)
    sample = whole.take(np.flatnonzero(np.abs(whole.glasses[:, 0] - 0.47) > 0.1))
    kernel, _ = likeliest_process(None, sample, 0, True, 0.2)
    assert sum(term.polynomial_degree() == np.inf for term in kernel.terms()) == 2
    sample = replace(sample, values=sample.values + 0.1 * ripple(sample.glasses))
    fit, offset = GaussianProcess().fit(sample, 0), np.abs(FRESH[:, 0] - 0.47)
    in_gap, beside = FRESH[offset < 0.03], FRESH[(offset > 0.11) & (offset < 0.15)]
    assert np.median(error_sd(fit, in_gap)) > 2 * np.median(error_sd(fit, beside))


def test_quadratics_stand_in_only_where_they_say_the_same(monkeypatch):
    melted, values = simulation.draw_training_data(0, 250)
    smooth = Sample(simulation.COMPONENTS, melted, values["viscosity"], np.arange(250))
    rippled, fresh = (
        with_effect(ripple, 150),
        simulation.draw_glasses(300, np.random.default_rng(1)),
    )
    quick = GaussianProcess().fit(smooth, 0)
    assert isinstance(quick.mean, Quadratic) and isinstance(quick.variance, Quadratic)
    assert not isinstance(GaussianProcess().fit(rippled, 0).mean, Quadratic)
    monkeypatch.setattr("vitrify.surrogates.nearest_quadratic._MOST_CHANGE", 0)
    exact = GaussianProcess().fit(smooth, 0)
    assert not isinstance(exact.mean, Quadratic)
    apart = quick.mean.predict(fresh) - exact.mean.predict(fresh)
    assert np.sqrt(np.mean((apart / error_sd(quick, fresh)) ** 2)) < 0.2
    assert np.mean(error_sd(quick, fresh) >= error_sd(exact, fresh)) > 0.85


def test_noise_that_grows_with_an_oxide_is_learnt():
    def sd(g):
        return 0.05 * np.exp(8 * (g[:, 1] - 0.24))

    clean = simulated(400, noise=0)
    errors = np.random.default_rng(3).normal(0, sd(clean.glasses))
    fit = GaussianProcess().fit(replace(clean, values=clean.values + errors), 0)
    ratio = np.sqrt(fit.noise.predict(FRESH)) / sd(FRESH)
    assert np.mean((ratio > 0.75) & (ratio < 1.33)) > 0.9


@pytest.mark.parametrize("tails", [3, 1000])
def test_even_noise_seldom_gets_a_shape(tails):
    sample, rng = simulated(200), np.random.default_rng(0)
    shapes = [noise_shape(sample, rng.standard_t(tails, 200), np.zeros(200)) for _ in range(100)]
    assert sum(shape is not None for shape in shapes) <= 5


def test_a_bias_of_each_study_counts_as_noise_and_adds_to_the_doubt():
    sample, study = simulated(240), np.arange(240) % 12
    bias = np.random.default_rng(1).normal(0, 0.2, 12)
    biased = replace(sample, values=sample.values + bias[study], groups=study)
    _, noise = likeliest_process(None, biased, 0, True, 0.2)
    assert noise.own**0.5 == pytest.approx(NOISE_SD, rel=0.15)
    assert noise.shared**0.5 == pytest.approx(bias.std(ddof=1), rel=0.25)
    # However many rows there are, the level is known only as well as twelve laboratories tell it.
    assert error_sd(GaussianProcess().fit(biased, 0), FRESH).min() > 0.8 * bias.std() / 12**0.5


@pytest.mark.parametrize("inducing_points", [None, 59])
def test_a_posterior_with_groups_against_its_formula(inducing_points):
    kernel, sample = Matern(np.full(4, 1.0)), replace(simulated(60), groups=np.arange(60) % 7)
    seen, new = (Basis(kernel, sample.glasses).at(g).value for g in (sample.glasses, FRESH))
    covariance = seen + 0.01 * np.eye(60) + 0.04 * np.equal.outer(sample.groups, sample.groups)
    weights = np.linalg.solve(covariance, new.T).T
    fit = posterior(
        kernel, Noise(0.01, 0.04), sample, prior_mean=0, inducing_points=inducing_points, doubt=2
    )
    np.testing.assert_allclose(fit.mean.predict(FRESH), weights @ sample.values, atol=1e-3)
    expected = 0.05 + 2 * (1 - np.vecdot(weights, new))
    np.testing.assert_allclose(fit.variance.predict(FRESH), expected, atol=1e-4)


def test_a_polynomial_kernel_cannot_tell_its_error_from_noise():
    assert GaussianProcess(kernel="dot").fit(simulated(), 0).noise is None
    assert GaussianProcess(kernel="rbf + dot").fit(simulated(), 0).noise is not None


def test_like_oxides_are_summed_mole_for_mole():
    matrix = input_matrix(("SiO2", "Li2O", "Na2O", "CaO", "Others"))
    assert matrix.shape == (5, 6)
    np.testing.assert_allclose(matrix[:, 5] / matrix[2, 5], [0, 61.98 / 29.88, 1, 0, 0], rtol=1e-3)


def test_a_mixed_alkali_effect_is_learnt_through_the_shares():
    def effect(g):
        sodium, potassium = g[:, 2] / 61.98, g[:, 3] / 94.2
        return 8 * sodium * potassium / (sodium + potassium) ** 2

    def error(components):
        sample = replace(with_effect(effect, 80), components=components)
        mean, fresh = GaussianProcess(alkali_features=True).fit(sample, 0).mean, glasses(500, 5)
        return np.std(mean.predict(fresh) - truth(fresh) - effect(fresh))

    assert error(("SiO2", "B2O3", "Na2O", "K2O")) < 0.9 * error(("SiO2", "B2O3", "Na2O", "ZnO"))


def test_shares_are_smooth_in_a_glass_without_alkali():
    model = Warped(Quadratic(0.0, np.ones(5), np.eye(5)), np.eye(2), 70 * np.eye(2))
    for here, near in zip(*(model.expand(np.full((1, 2), x)) for x in (0, -1e-9)), strict=True):
        np.testing.assert_allclose(here, near, rtol=1e-5, atol=1e-6)


def test_mistyped_values_are_not_taken_for_noise():
    clean = simulated(120)
    sample = replace(clean, values=clean.values + 3 * (np.arange(120) < 2))
    _, noise = likeliest_process(None, sample, 0, True, 0.2)
    assert noise.own**0.5 == pytest.approx(NOISE_SD, rel=0.25) and noise.shape is None


@pytest.mark.parametrize("inducing_points", [None, 60])
def test_a_mistyped_value_moves_a_robust_posterior_far_less(inducing_points):
    clean = simulated(100)
    mistyped = replace(clean, values=clean.values + 5 * (np.arange(100) == 3))

    def shift(robust):
        before, after = (
            posterior(
                4 * Matern(np.full(4, 4.0)),
                Noise(0.01),
                s,
                inducing_points=inducing_points,
                robust=robust,
            ).mean.predict(clean.glasses[3:4])[0]
            for s in (clean, mistyped)
        )
        return abs(after - before)

    assert shift(True) < 0.2 * shift(False)


def test_a_sparse_robust_posterior_on_nearly_every_row_is_the_exact_one():
    sample = simulated(60, noise=0.3)
    exact, sparse = (
        posterior(Matern(np.full(4, 1.0)), Noise(0.01), sample, inducing_points=count, robust=True)
        for count in (None, 59)
    )
    fresh = glasses(20, 4)
    np.testing.assert_allclose(sparse.mean.predict(fresh), exact.mean.predict(fresh), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_alkali_features_on_measured_conductivities(seed):
    learner = GaussianProcess(kernel="matern32 * dot + dot", alkali_features=True)
    sample = replace(measured_conductivity(), held_out_by="glass")
    judged = cross_validate(sample, learner, ScaledConformal(), 5, seed)
    report = judged.regression_report()
    assert report.rmse < 0.31 and 0.88 <= report.coverage <= 0.93 and report.rmsce < 0.03
