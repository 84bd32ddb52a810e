"""The process that `auto` takes when products are not enough."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.surrogates.samples import NOISE_SD, glasses, measured_conductivity, simulated, truth
from vitrify.errors import InvalidInputError
from vitrify.learning.cross_validation import cross_validate
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.automatic.local import fit_locally, input_matrix
from vitrify.surrogates.evidence import best_for_regression
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.posterior import posterior
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.radial_kernels import Matern
from vitrify.surrogates.warped import Warped
from vitrify.uncertainty.delta import Delta
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.scaled_conformal import ScaledConformal


def ripple(g):
    return np.sin(25 * g[:, 0])


def saturation(g):
    return 2 * np.log(g[:, 3] + 0.02) * np.log(g[:, 2] + 0.02)


def with_effect(effect, count):
    sample = simulated(count, noise=0.03)
    return replace(sample, values=sample.values + effect(sample.glasses))


@pytest.mark.parametrize(("effect", "is_warped"), [(ripple, False), (saturation, True)])
def test_the_form_follows_the_data(effect, is_warped):
    mean, fresh = GaussianProcess().fit(with_effect(effect, 150), 0).mean, glasses(300, 5)
    assert isinstance(mean, Warped) == is_warped
    assert np.median(np.abs(mean.predict(fresh) - truth(fresh) - effect(fresh))) < 0.02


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
        mean, fresh = fit_locally(sample, 0, True, None).mean, glasses(500, 5)
        return np.std(mean.predict(fresh) - truth(fresh) - effect(fresh))

    assert error(("SiO2", "B2O3", "Na2O", "K2O")) < 0.9 * error(("SiO2", "B2O3", "Na2O", "ZnO"))


def test_shares_are_smooth_in_a_glass_without_alkali():
    model = Warped(Quadratic(0.0, np.ones(5), np.eye(5)), np.eye(2), 70 * np.eye(2))
    for here, near in zip(*(model.expand(np.full((1, 2), x)) for x in (0, -1e-9)), strict=True):
        np.testing.assert_allclose(here, near, rtol=1e-5, atol=1e-6)


def test_a_second_search_does_not_take_mistyped_values_for_noise():
    clean = simulated(120)
    sample = replace(clean, values=clean.values + 3 * (np.arange(120) < 2))
    search = partial(best_for_regression, (("matern",), ("dot",)), sample, 0, True)
    first = search()
    assert first.noise**0.5 > 2 * NOISE_SD
    assert search(first=first).noise ** 0.5 == pytest.approx(NOISE_SD, rel=0.25)


@pytest.mark.parametrize("inducing_points", [None, 60])
def test_a_mistyped_value_moves_a_robust_posterior_far_less(inducing_points):
    clean = simulated(100)
    mistyped = replace(clean, values=clean.values + 5 * (np.arange(100) == 3))

    def shift(robust):
        before, after = (
            posterior(
                4 * Matern(np.full(4, 4.0)), 0.01, s, inducing_points=inducing_points, robust=robust
            ).mean.predict(clean.glasses[3:4])[0]
            for s in (clean, mistyped)
        )
        return abs(after - before)

    assert shift(True) < 0.2 * shift(False)


def test_a_sparse_robust_posterior_on_nearly_every_row_is_the_exact_one():
    sample = simulated(60, noise=0.3)
    exact, sparse = (
        posterior(Matern(np.full(4, 1.0)), 0.01, sample, inducing_points=count, robust=True)
        for count in (None, 59)
    )
    fresh = glasses(20, 4)
    np.testing.assert_allclose(sparse.mean.predict(fresh), exact.mean.predict(fresh), atol=1e-3)


def test_each_remedy_for_a_variance_too_large_to_write_works():
    sample, names = with_effect(saturation, 160), ["a", "b", "c", "d"]
    with pytest.raises(InvalidInputError, match=r"160 points.*`inducing_points`.*`delta`"):
        GaussianProcess().fit(sample, 0).variance.write(Algebra(), names)
    assert GaussianProcess(inducing_points=150).fit(sample, 0).variance.write(Algebra(), names)
    assert Delta().build(Fits(GaussianProcess(), sample, 0)).variance.write(Algebra(), names)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_default_on_measured_conductivities(seed):
    judged = cross_validate(measured_conductivity(), GaussianProcess(), ScaledConformal(), 5, seed)
    report = judged.regression_report()
    assert report.rmse < 0.31 and 0.88 <= report.coverage <= 0.93 and report.rmsce < 0.03
