"""Learners against the known truth, on awkward tables, and with bad settings."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from tests.surrogates.samples import COMPONENTS, NOISE_SD, glasses, pass_fail, simulated, truth
from vitrify.errors import InvalidInputError
from vitrify.surrogates.base import Sample
from vitrify.surrogates.evidence import ErrorTerm, KernelSearch, Prior, Term, regression_evidence
from vitrify.surrogates.families import FAMILIES, AnyLearner
from vitrify.surrogates.gaussian_classifier import classification_evidence
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.kernel_expression import KERNEL_NAMES, parse_kernel
from vitrify.surrogates.mixture import PartialQuadraticMixture, Published

NEW = glasses(300, 9)
REGRESSIONS = [name for name, family in FAMILIES.items() if not family.classifies]


def error(fit):
    return np.sqrt(np.mean((fit.mean.predict(NEW) - truth(NEW)) ** 2))


@pytest.mark.parametrize("family", REGRESSIONS)
def test_defaults_find_the_truth_to_within_the_noise(family):
    learner, enough = FAMILIES[family](), NOISE_SD
    if not learner.smooth:  # steps follow a saddle badly, but must improve on a plane
        enough = 0.8 * error(PartialQuadraticMixture(products=[]).fit(simulated(150), 0))
    assert error(learner.fit(simulated(150), 0)) < enough


@pytest.mark.parametrize(
    "kernel", sorted({*KERNEL_NAMES, "dot*dot", "RBF * dot + matern"} - {"dot"})
)
def test_every_kernel_finds_the_truth_and_the_noise(kernel):
    fit = GaussianProcess(kernel=kernel).fit(simulated(100), 0)
    assert error(fit) < 0.7 * NOISE_SD
    assert fit.variance.noise == pytest.approx(NOISE_SD**2, rel=0.4)


def test_two_like_terms_find_two_scales():
    x = np.random.default_rng(0).random((120, 1))
    values = 5 * np.sin(4 * x[:, 0]) + 0.3 * np.sin(50 * x[:, 0])
    sample = Sample(
        ("x",), x, values + np.random.default_rng(1).normal(0, 0.03, 120), np.arange(120)
    )
    kernel = GaussianProcess(kernel="rbf + rbf").fit(sample, 0).mean.kernel
    coarse, fine = sorted(leaf.weights[0] for leaf in kernel.leaves())
    assert fine > 20 * coarse


def test_a_sparse_process_learns_from_every_row():
    fit = GaussianProcess(kernel="rbf", inducing_points=40).fit(simulated(3000), 0)
    assert len(fit.variance.points) <= 40
    assert error(fit) < 0.15 * NOISE_SD


@pytest.mark.parametrize("classifies", [False, True])
def test_the_gradient_of_the_evidence(classifies, monkeypatch):
    sample = pass_fail(30) if classifies else simulated(30)
    evidence = (classification_evidence if classifies else regression_evidence)(sample.values)
    names = [*parse_kernel("rbf * dot + matern32 + rational_quadratic * periodic"), ("products",)]
    terms = [Term(own, Prior(2.0), standardised=len(own) == 1) for own in names]
    study = np.arange(30) % 4
    patterns = [np.linspace(0.5, 2, 30), 1.0 * np.equal.outer(study, study)]
    errors = [] if classifies else [ErrorTerm(pattern, Prior(0.04)) for pattern in patterns]
    monkeypatch.setattr("vitrify.surrogates.evidence._BAND", 12)
    search = KernelSearch(terms, sample.glasses, True, errors)
    logs = np.random.default_rng(0).normal(0, 0.3, search.size)

    def objective(point):
        return search.objective(point, evidence)

    steps = 1e-3 * np.eye(search.size)
    numeric = [(objective(logs + step)[0] - objective(logs - step)[0]) / 2e-3 for step in steps]
    np.testing.assert_allclose(objective(logs)[1], numeric, atol=5e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_constant_columns_change_little(family):
    learner = FAMILIES[family]()
    sample = pass_fail(60) if learner.classifies else simulated(60)

    def padded(g):
        return np.column_stack([0.9 * g, np.zeros(len(g)), np.full(len(g), 0.1)])

    wider = Sample((*COMPONENTS, "F", "ZnO"), padded(sample.glasses), sample.values, sample.groups)
    plain = learner.fit(sample, 0).mean.predict(NEW)
    gap = learner.fit(wider, 0).mean.predict(padded(NEW)) - plain
    assert np.sqrt(np.mean(gap**2)) < 0.15 * plain.std()


@pytest.mark.parametrize("family", REGRESSIONS)
def test_the_unit_of_the_values_does_not_matter(family):
    sample, learner = simulated(60), FAMILIES[family]()
    tiny = learner.fit(replace(sample, values=sample.values * 1e-6), 0).mean.predict(NEW)
    np.testing.assert_allclose(tiny * 1e6, learner.fit(sample, 0).mean.predict(NEW), atol=0.02)


def test_only_the_true_product_is_selected():
    hessian = PartialQuadraticMixture().fit(simulated(300), 0).mean.hessian
    assert np.argwhere(np.triu(hessian)).tolist() == [[0, 1]]
    assert hessian[0, 1] == pytest.approx(20, rel=0.05)


def test_published_coefficients_are_used_as_they_are():
    published = Published(
        linear={"SiO2": 2, "Others": -1},
        products=[("SiO2", "Na2O", 3), ("Na2O", "Na2O", 5)],
        intercept=0.5,
        standard_error=0.1,
    )
    value = published.quadratic(COMPONENTS).predict(np.array([[0.5, 0.2, 0.2, 0.1]]))
    assert value[0] == pytest.approx(0.5 + 1 - 0.5 + 0.3 + 0.2)
    with pytest.raises(InvalidInputError, match="Na2O is not among"):
        published.quadratic(("SiO2", "Others"))
    with pytest.raises(InvalidInputError, match="no coefficient for Na2O"):
        Published(linear={"SiO2": 2}, standard_error=0.1).quadratic(("SiO2", "Na2O"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"family": "jungle"}, "does not match any"),
        ({"family": "gpr", "kernel": "rbf + (dot)"}, "not a kernel"),
        ({"family": "gpr", "kernel": "rbf +"}, "not a kernel"),
        ({"family": "gpr", "kernel": "+".join(["rbf"] * 9)}, "at most 8"),
        ({"family": "mlp", "activation": "swish"}, "tanh"),
        ({"family": "mlp", "layers": [10_000]}, "256"),
        ({"family": "svr", "nu": 0}, "greater than 0"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        TypeAdapter(AnyLearner).validate_python(settings)
