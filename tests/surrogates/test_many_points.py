"""The short cuts that kernel models of many points and components take."""

from functools import cache

import numpy as np
import pytest

from tests.surrogates.samples import glasses, simulated
from vitrify.surrogates.basis import Basis
from vitrify.surrogates.combinations import Projected
from vitrify.surrogates.inner_kernels import Dot
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.posterior import Inducing, Noise, posterior
from vitrify.surrogates.radial_kernels import Matern, Rbf
from vitrify.surrogates.warped import Warped


@cache
def fit():
    return posterior(Matern(np.full(4, 9.0)), Noise(0.01), simulated(300))


@pytest.mark.parametrize("size", [3, 30])
def test_inducing_points_are_those_taken_one_by_one(size):
    rows = np.random.default_rng(size).random((700, size))
    kernel = Matern(np.full(size, 3 / size), 1.5) + Dot(np.ones(size), rows.mean(0))
    left, expected = Basis(kernel, rows).at(rows).value, []
    for _ in range(250):
        expected.append(best := left.diagonal().argmax())
        left = left - np.outer(left[best], left[best] / left[best, best])
    inducing = Inducing.choose(kernel, rows, 250)
    np.testing.assert_array_equal(inducing.points, rows[expected])
    features = inducing.features(rows)
    np.testing.assert_allclose(
        features @ features.T + left, Basis(kernel, rows).at(rows).value, atol=1e-8
    )


def test_repeated_glasses_give_one_inducing_point_each():
    rows = np.tile(glasses(7), (60, 1))
    assert len(Inducing.choose(Rbf(np.full(4, 90.0)), rows, 50).points) == 7


def test_the_hessians_of_many_glasses_are_those_of_each_alone():
    random = np.random.default_rng(0)
    points, fresh = random.random((2, 40, 11))
    kernel = Matern(random.random(11)) * Dot(random.random(11), points[0], 1.0)
    mean = kernel_sum(kernel, points, random.normal(size=40), 0.0)
    alone = np.concatenate([mean.expand(glass[None]).hessian for glass in fresh])
    np.testing.assert_allclose(mean.expand(fresh).hessian, alone, atol=1e-10)


def test_the_gradient_of_a_variance_of_many_points():
    fresh, step = glasses(5, 1), 1e-5 * np.array([1, -2, 0.5, 1])
    change = fit().variance.predict(fresh + step) - fit().variance.predict(fresh - step)
    np.testing.assert_allclose(2 * fit().variance.slope(fresh)[1] @ step, change, rtol=1e-4)


def test_steering_changes_nothing_but_the_hessian_of_a_large_variance():
    fresh = glasses(30, 1)
    for model in (fit().mean, fit().variance):
        wrapped = Projected(Warped(model, np.eye(4)), np.eye(4)[::-1], np.zeros(4))
        exact, steering = (s.expand(fresh[:, ::-1]) for s in (wrapped, wrapped.for_steering()))
        np.testing.assert_allclose(steering.value, exact.value, rtol=1e-9)
        np.testing.assert_allclose(steering.gradient, exact.gradient, atol=1e-9)
        assert np.allclose(steering.hessian, exact.hessian) == (model is fit().mean)
        alone = wrapped.for_steering().expand(fresh[:1, ::-1])
        np.testing.assert_allclose(alone.hessian, steering.hessian[:1], atol=1e-8)
