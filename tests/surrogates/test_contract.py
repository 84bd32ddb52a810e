"""What every stored surrogate owes the engines. A new one fails here until it has an example."""

import inspect
import subprocess
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest
from gekko import GEKKO
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.surrogates.samples import glasses, simulated
from vitrify.surrogates import stored
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.base import Sample, Surrogate
from vitrify.surrogates.combinations import Blend, Projected, Spread
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.inner_kernels import Dot, Sigmoid
from vitrify.surrogates.kernel_sum import kernel_sum
from vitrify.surrogates.kernels import Kernel
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.network import Network
from vitrify.surrogates.posterior import Noise, posterior
from vitrify.surrogates.radial_kernels import Matern, Periodic, RationalQuadratic, Rbf
from vitrify.surrogates.warped import Warped

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:gekko")

WEIGHTS, CENTRE = np.array([9.0, 25.0, 4.0, 0.0]), np.array([0.4, 0.2, 0.2, 0.1])
KERNELS = {
    "rbf": Rbf(WEIGHTS),
    "matern32": 2 * Matern(WEIGHTS, 1.5),
    "matern52+dot": Matern(WEIGHTS) + Dot(WEIGHTS, CENTRE, 1.0) + 0.5,
    "matern72": Matern(WEIGHTS, 3.5),
    "rational": RationalQuadratic(WEIGHTS, 0.7),
    "periodic": Periodic(WEIGHTS, 40.0),
    "cubic": Dot(WEIGHTS, CENTRE, 1.0, 3),
    "nested": (Rbf(WEIGHTS) + Matern(np.roll(WEIGHTS, 1)))
    * (Dot(WEIGHTS, CENTRE) + 1)
    * Rbf(CENTRE),
}
SAMPLE = simulated(25)


def network(activation, exponential=False):
    random = np.random.default_rng(0)
    weights = tuple(random.normal(size=shape) for shape in [(4, 25), (25, 3), (3, 1)])
    biases = tuple(random.normal(size=w.shape[1]) for w in weights)
    return Network(weights, biases, activation, exponential)


@cache
def examples():
    found = {}
    for name, kernel in KERNELS.items():
        fit = posterior(kernel, Noise(0.01), SAMPLE)
        found |= {f"{name} mean": fit.mean, f"{name} variance": fit.variance}
    sparse = posterior(KERNELS["matern52+dot"], Noise(0.01), SAMPLE, inducing_points=10)
    mixture = PartialQuadraticMixture(products=[("SiO2", "Na2O"), ("B2O3", "B2O3")]).fit(SAMPLE, 0)
    members = (network("tanh"), mixture.mean, sparse.mean)
    return found | {
        "sparse variance": sparse.variance,
        "sigmoid": kernel_sum(Sigmoid(WEIGHTS, CENTRE, -0.3), SAMPLE.glasses, SAMPLE.values, 1.0),
        "mixture": mixture.mean,
        "leverage": mixture.variance,
        "tanh": network("tanh"),
        "logistic": network("logistic"),
        "exponential": network("tanh", True),
        "blend": Blend(members, np.array([0.5, -1.0, 2.0]), -3.0),
        "spread": Spread(members, 0.1),
        "projected": Projected(network("tanh"), glasses(4) * 3, -CENTRE),
        "warped": Warped(network("tanh"), glasses(4) * 9 - 1),
        "mixed alkali": Warped(network("tanh"), CENTRE[:, None], np.diag(WEIGHTS)[:, 1:3] / 2),
    }


every_example = pytest.mark.parametrize("name", list(examples()))


def stored_kinds(base):
    stored.import_all_kinds()
    kinds = stored.Stored.kinds.values()
    return {cls for cls in kinds if issubclass(cls, base) and not inspect.isabstract(cls)}


def test_every_stored_surrogate_and_kernel_has_an_example():
    smooth = {cls for cls in stored_kinds(Surrogate) if cls.smooth}  # the rest: test_piecewise.py
    assert smooth == {type(example) for example in examples().values()}
    leaves = {type(leaf) for kernel in KERNELS.values() for leaf in kernel.leaves()} | {Sigmoid}
    assert {cls for cls in stored_kinds(Kernel) if hasattr(cls, "curve")} == leaves


@every_example
@given(seed=st.integers(0, 1000), count=st.sampled_from([1, 3, 40]))
@settings(derandomize=True, max_examples=4, deadline=None)
def test_derivatives_match_finite_differences(name, seed, count):
    surrogate, points = examples()[name], glasses(count, seed + 1)
    value, gradient, hessian = surrogate.expand(points)
    np.testing.assert_allclose(value, surrogate.predict(points), rtol=1e-12)
    np.testing.assert_allclose(gradient, surrogate.slope(points)[1], rtol=1e-12)
    for index, step in enumerate(1e-5 * np.eye(4)):
        up, down = surrogate.slope(points + step), surrogate.slope(points - step)
        for exact, high, low in zip((gradient, hessian), up, down, strict=True):
            assert np.abs(exact[:, index] - (high - low) / 2e-5).max() < 1e-5 * np.abs(exact).max()


@every_example
def test_derivatives_are_continuous_on_a_training_glass(name):
    on, beside = (examples()[name].expand(SAMPLE.glasses + shift) for shift in (0, 1e-7))
    for here, there in zip(on, beside, strict=True):
        assert np.abs(here - there).max() < 1e-3 * np.abs(here).max()


@every_example
def test_a_saved_copy_is_exact(name):
    surrogate = examples()[name]
    copy = stored.load(stored.dump(surrogate))
    for saved, original in zip(copy.expand(glasses(9)), surrogate.expand(glasses(9)), strict=True):
        np.testing.assert_array_equal(saved, original)


@every_example
def test_many_glasses_and_none_give_what_a_few_do(name):
    surrogate, points = examples()[name], glasses(6000, 3)
    for many, few in zip(surrogate.expand(points), surrogate.expand(points[-3:]), strict=True):
        np.testing.assert_allclose(many[-3:], few, rtol=1e-7, atol=1e-9)
    assert surrogate.expand(points[:0]).hessian.shape == (0, 4, 4)


def minimise_in_gekko(surrogate, start, *, near_start):
    """The glass and value at the minimum: over [0, 1], or within a whisker of `start`."""
    model, algebra = GEKKO(remote=False), Algebra()
    try:
        bounds = [(x, x + 1e-10) if near_start else (0, 1) for x in start]
        fractions = [model.Var(x, *bound) for x, bound in zip(start, bounds, strict=True)]
        value = model.Var(0)
        name = surrogate.write(algebra, [fraction.name for fraction in fractions])
        model.Raw("\n".join(["Intermediates", *algebra.lines, "End Intermediates"]))
        model.Raw(f"Equations\n{value.name}={name}\nminimize {value.name}\nEnd Equations")
        model.options.IMODE, model.options.SOLVER = 3, 1
        model.options.OTOL = model.options.RTOL = 1e-10
        model.solve(disp=False)
        return np.array([[fraction.value[0] for fraction in fractions]]), value.value[0]
    finally:
        model.cleanup()


@every_example
def test_gekko_reads_the_written_model_as_the_same_function(name):
    for start in (glasses(1, 7)[0], SAMPLE.glasses[0]):
        glass, value = minimise_in_gekko(examples()[name], start, near_start=True)
        assert value == pytest.approx(examples()[name].predict(glass)[0], rel=1e-6, abs=1e-7)


def test_the_benchmark_of_the_papers_table_3():
    # Equation 12: (x − 0.5)² with noise of variance 0.0001. The paper finds −0.0033 at x = 0.505.
    random = np.random.default_rng(0)
    x = random.random((100, 1))
    sample = Sample(("x",), x, (x[:, 0] - 0.5) ** 2 + random.normal(0, 0.01, 100), np.arange(100))
    mean = GaussianProcess(kernel="rbf").fit(sample, 0).mean
    assert 1 - np.var(sample.values - mean.predict(x)) / np.var(sample.values) > 0.975
    solution, objective = minimise_in_gekko(mean, [0.1], near_start=False)
    assert solution[0, 0] == pytest.approx(0.5, abs=0.015)
    assert objective == pytest.approx(0, abs=0.005)
    assert objective == pytest.approx(
        mean.predict(np.linspace(0, 1, 2001)[:, None]).min(), abs=1e-6
    )


def test_the_variance_of_many_glasses_takes_bounded_memory():
    variance = posterior(KERNELS["matern52+dot"], Noise(0.01), simulated(200)).variance
    points = glasses(10_000)
    tracemalloc.start()
    variance.expand(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 200 * 8  # less than one array of glasses by points


def test_serving_imports_neither_scikit_learn_nor_scipy():
    script = (
        "import sys, numpy, vitrify.learning.importing\n"
        "from vitrify.surrogates import stored\n"
        "stored.import_all_kinds()\n"
        "stored.load(sys.stdin.buffer.read()).expand(numpy.ones((1, 4)))\n"
        "assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    whole = Blend(tuple(examples().values()), np.ones(len(examples())), 0.0)
    subprocess.run([sys.executable, "-c", script], input=stored.dump(whole), check=True)
