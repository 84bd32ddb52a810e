"""Models from elsewhere that were made for another scale, unit or order of inputs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from tests.learning.test_training import ABOUT, PUBLISHED, trained
from tests.surrogates.samples import COMPONENTS, pass_fail, simulated
from tests.surrogates.test_onnx import GEMM, chain, run
from vitrify.errors import InvalidInputError
from vitrify.learning.importing import import_estimator, import_network
from vitrify.learning.record import record_of
from vitrify.learning.samples import sample_from_table
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.uncertainty.cross_conformal import CrossConformal

TABLE, OTHER, FRESH = simulated(100), simulated(100, 1), simulated(2000, 2)
G, Y = TABLE.glasses, TABLE.values
MOLES = G / [60.08, 61.98, 69.62, 64]


def quadratic():
    return make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge(1e-3))


def imported(estimator, sample=TABLE, scale="log", **more):
    more = {"fitted_to_sample": sample is TABLE, **ABOUT, **more}
    more.setdefault("interval", None if scale == "logit" else CrossConformal())
    return import_estimator(estimator, sample, scale=scale, **more)


def error_on_fresh_rows(model):
    return np.sqrt(np.mean((model.predictor.mean.predict(FRESH.glasses) - FRESH.values) ** 2))


@pytest.mark.parametrize(
    ("inputs", "values", "cause"),
    [
        (G, Y / np.log(10), "likely it predicts log10, not the natural log$"),
        (G, Y + np.log(10), "likely it predicts in another unit, with values 10 times too large$"),
        (100 * G, Y, "likely it takes wt%, where it is given mass fractions$"),
        (100 * G, Y / np.log(10) + 1, "wt%.*log10.*10 times too large$"),
        (G[:, [0, 2, 1, 3]], Y, "likely its inputs are in another order"),
    ],
)
@pytest.mark.parametrize("sample", [TABLE, OTHER], ids=["seen", "unseen"])
def test_the_mistake_is_named(inputs, values, cause, sample):
    with pytest.raises(InvalidInputError, match=cause):
        imported(quadratic().fit(inputs, values), sample)


@pytest.mark.parametrize(
    ("inputs", "values", "more", "cause"),
    [
        (G, np.exp(Y), {}, "the value itself, not its natural log"),
        (G, np.log(Y), {"scale": "linear"}, "the natural log, not the value itself"),
        (G, Y + 273.15, {"scale": "linear"}, "K for °C"),
        (G, Y, {"input_unit": "wt%"}, "takes mass fractions"),
        (100 * MOLES / MOLES.sum(1, keepdims=True), Y, {}, "mole fractions or mol%"),
        (G, (Y - Y.mean()) / Y.std(), {}, "standardised"),
        (G, 3 * Y + 7, {}, "Check the order and unit"),
    ],
)
def test_a_tree_that_memorised_the_wrong_thing_is_refused(inputs, values, more, cause):
    with pytest.raises(InvalidInputError, match=cause):
        imported(DecisionTreeRegressor(random_state=0).fit(inputs, values), **more)


@pytest.mark.parametrize("rows", [100, 80, 50])
@pytest.mark.parametrize("make", [quadratic, Ridge, lambda: DecisionTreeRegressor(random_state=0)])
def test_a_sound_estimator_passes_however_it_fits_and_whichever_part_it_saw(make, rows):
    model = imported(make().fit(G[:rows], Y[:rows]))
    assert record_of(model).held_out.rmse > 0.75 * error_on_fresh_rows(model)


def test_a_bias_too_small_to_refuse_is_in_the_record_and_the_interval():
    model = imported(quadratic().fit(G, Y + 0.15))
    assert record_of(model).held_out.rmse == pytest.approx(error_on_fresh_rows(model), rel=0.15)
    errors = np.abs(model.predictor.mean.predict(FRESH.glasses) - FRESH.values)
    assert np.mean(errors <= model.predictor.half_width(FRESH.glasses, 0.9)) > 0.85


@pytest.mark.parametrize("bias", [-1, -0.3, 0.3, 1])
def test_the_bias_of_a_new_laboratory_is_no_mistake(bias):
    model = imported(LinearRegression().fit(G, Y), replace(OTHER, values=OTHER.values + bias))
    assert record_of(model).held_out.rmse > 0.9 * abs(bias)


@pytest.fixture
def by_study():
    """Every second study of a measured table, and the others."""

    def by_study(table, target, scale):
        path = Path(__file__).parents[1] / "data" / table
        sample = sample_from_table(read_glass_table(Source(path)), target, scale=scale)
        halves = np.unique(sample.groups, return_inverse=True)[1] % 2
        return (sample.take(np.flatnonzero(halves == half)) for half in (0, 1))

    return by_study


def test_a_gross_mistake_is_named_in_a_model_that_is_poor_on_new_studies(by_study):
    seen, unseen = by_study("waste_glasses.csv", "liquidus_C", "linear")
    tree = DecisionTreeRegressor(max_depth=2, random_state=0)
    sound = imported(tree.fit(seen.glasses, seen.values), unseen, "linear")
    assert record_of(sound).held_out.r_squared < 0.25
    with pytest.raises(InvalidInputError, match=r"log10, not the value itself$"):
        imported(tree.fit(seen.glasses, np.log10(seen.values)), unseen, "linear")


def test_the_interval_that_serves_holds_the_rows_that_sized_it(by_study):
    halves = list(by_study("waste_glasses.csv", "liquidus_C", "linear"))
    for seen, unseen in (halves, halves[::-1]):
        ridge = Ridge(1e-3).fit(seen.glasses, seen.values)
        predictor = imported(ridge, unseen, "linear", interval=None).predictor
        errors = np.abs(unseen.values - predictor.mean.predict(unseen.glasses))
        for level in (0.5, 0.9):
            assert np.mean(errors <= predictor.half_width(unseen.glasses, level) + 1e-9) >= level


def test_extrapolation_to_new_studies_is_not_taken_for_another_order(by_study):
    seen, unseen = by_study("sciglass_conductivity.csv", "conductivity", "log")
    ridge = make_pipeline(StandardScaler(), Ridge())
    imported(ridge.fit(seen.glasses, seen.values), unseen)
    with pytest.raises(InvalidInputError, match=r"likely it predicts in another unit[^.]*large$"):
        imported(ridge.fit(seen.glasses, seen.values + np.log(10)), unseen)


def test_a_classifier_is_judged_as_it_will_serve():
    sample = pass_fail(200)

    def classify(inputs, passed):
        estimator = make_pipeline(StandardScaler(), LogisticRegression()).fit(inputs, passed)
        return imported(estimator, sample, "logit", fitted_to_sample=True)

    assert record_of(classify(sample.glasses, sample.values)).classification.brier < 0.16
    with pytest.raises(InvalidInputError, match="wt%"):
        classify(100 * sample.glasses, sample.values)
    with pytest.raises(InvalidInputError, match="class 1 is a fail"):
        classify(sample.glasses, 1 - sample.values)


def test_a_network_and_published_coefficients_are_judged_too():
    network = chain(GEMM)
    sample = replace(TABLE, values=np.log(10) * run(network, G.astype(np.float32)).astype(float))
    with pytest.raises(InvalidInputError, match="log10"):
        import_network(network.SerializeToString(), sample, COMPONENTS, scale="log", **ABOUT)
    with pytest.raises(InvalidInputError, match="log10"):
        trained(
            replace(TABLE, values=np.log(10) * Y),
            surrogate={"family": "pqm", "published": PUBLISHED},
        )
