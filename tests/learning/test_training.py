"""Training, importing and checking whole models."""

from dataclasses import replace

import numpy as np
import orjson
import pytest
import safetensors.numpy
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR

from tests.surrogates.samples import (
    COMPONENTS,
    NOISE_SD,
    glasses,
    measured_conductivity,
    pass_fail,
    simulated,
    truth,
)
from vitrify.errors import InvalidInputError
from vitrify.learning.cross_validation import cross_validate, folds_of
from vitrify.learning.importing import import_estimator, published_model
from vitrify.learning.record import record_of
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.combinations import Blend
from vitrify.surrogates.families import FAMILIES
from vitrify.surrogates.mixture import Published
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.checking import check
from vitrify.uncertainty.methods import METHODS, pairings
from vitrify.uncertainty.predictor import ConformalMultiplier
from vitrify.uncertainty.property_model import PropertyModel

ABOUT = {"unit": "g/L", "origin": "simulated", "data": {"name": "made up"}}
PUBLISHED = Published(
    linear=dict(zip(COMPONENTS, [1.0, -4.0, 2.0, 0.5], strict=True)),
    products=[("SiO2", "Na2O", 20)],
    standard_error=NOISE_SD,
)


def trained(sample, scale="log", **settings):
    return train(sample, TrainingSettings(**settings), scale=scale, **ABOUT)


def test_a_default_model_and_its_record():
    sample = simulated(120)
    model = trained(sample)
    record = record_of(model)
    assert (record.family, record.interval, record.rows) == ("gpr", "scaled_conformal", 120)
    assert record.data == {"name": "made up"}
    assert record.held_out.rmse == pytest.approx(NOISE_SD, rel=0.25)
    assert 0.86 <= record.held_out.coverage <= 0.94
    assert record.held_out.mean_width < 1.4 * 3.29 * NOISE_SD
    assert record.widens_away_from_data
    assert record.parity.measured == sample.values.tolist()
    assert trained(sample, **record.settings).to_bytes() == model.to_bytes()


@pytest.mark.parametrize(("family", "method"), pairings())
def test_every_pairing_trains_on_a_small_table(family, method):
    classifies = FAMILIES[family].classifies
    few = {"members": 2} if "members" in METHODS[method].model_fields else {}
    model = trained(
        pass_fail(30) if classifies else simulated(30),
        "logit" if classifies else "log",
        surrogate={"family": family},
        interval={"method": method, **few},
        folds=2,
    )
    record = record_of(model)
    assert record.classification.brier < 0.26 if classifies else record.held_out.r_squared > 0.4
    if method in ("split_conformal", "cross_conformal"):
        assert (record.width_ratio, record.widens_away_from_data) == (1, False)


@pytest.mark.parametrize("family", ["pqm", "gpr", "svr", "mlp"])
def test_replicates_of_pure_noise_are_not_taken_for_skill(family):
    noise = replace(simulated(40), values=np.random.default_rng(0).normal(size=40))
    twice = replace(noise.take(np.tile(np.arange(40), 2)), groups=np.arange(80))
    assert record_of(trained(twice, surrogate={"family": family})).held_out.r_squared < 0.1


@pytest.mark.parametrize("family", ["pqm", "gpr", "svr", "mlp"])
def test_a_constant_property_trains(family):
    model = trained(replace(simulated(30), values=np.full(30, 2.0)), surrogate={"family": family})
    np.testing.assert_allclose(model.predictor.mean.predict(glasses(5, 1)), 2, atol=1e-6)


def test_test_rows_take_no_part_in_their_own_prediction_or_interval():
    sample, learner = simulated(60), FAMILIES["gpr"]()
    rows = folds_of(sample, learner, 2, 0)[0]
    spoiled = replace(sample, values=sample.values + 50 * np.isin(np.arange(60), rows))
    before, after = (
        cross_validate(table, learner, METHODS["scaled_conformal"](), 2)
        for table in (sample, spoiled)
    )
    np.testing.assert_array_equal(before.mean[rows], after.mean[rows])
    np.testing.assert_array_equal(before.half_widths[rows], after.half_widths[rows])
    assert after.regression_report().rmse > 40


def test_the_valid_range_and_the_cap_on_parity_points():
    sample = simulated(600)
    sample.glasses[0] = [0.6, 0.2, 0.1985, 0.0015]
    model = trained(sample, surrogate={"family": "pqm"})
    assert model.lowest.tolist() == [*sample.glasses.min(0)[:3], 0]
    assert model.highest.tolist() == sample.glasses.max(0).tolist()
    assert len(record_of(model).parity.predicted) == 500


@pytest.mark.parametrize(
    ("sample", "scale", "family", "cause"),
    [
        (simulated(5), "log", "gpr", "at least 12 rows"),
        (replace(simulated(20), values=np.full(20, np.nan)), "log", "gpr", "row 1 holds"),
        (simulated(20).take(np.zeros(20, int)), "log", "gpr", "2 folds need"),
        (simulated(20), "logit", "logistic", "1 for a pass"),
        (replace(simulated(20), values=np.ones(20)), "logit", "logistic", "5 passes"),
        (pass_fail(), "logit", "gpr", "needs `logistic`"),
        (pass_fail(), "linear", "logistic", "`logit` scale"),
    ],
)
def test_unusable_data_are_refused(sample, scale, family, cause):
    with pytest.raises(InvalidInputError, match=cause):
        trained(sample, scale, surrogate={"family": family})


def test_a_published_model_with_and_without_rows():
    ranges = dict.fromkeys(COMPONENTS, (0.05, 0.6))
    model = published_model(PUBLISHED, ranges, unit="g/L", scale="log", data={})
    np.testing.assert_allclose(model.predictor.mean.predict(glasses(5)), truth(glasses(5)))
    assert model.predictor.half_width(glasses(1), 0.9)[0] == pytest.approx(0.16449, abs=1e-5)
    assert model.centre.sum() == pytest.approx(1)
    assert record_of(model).held_out is None
    surrogate = {"family": "pqm", "published": PUBLISHED}
    noisier = simulated(400, noise=2 * NOISE_SD)
    stated = record_of(trained(noisier, surrogate=surrogate, interval={"method": "stated"}))
    assert stated.held_out.coverage == pytest.approx(0.59, abs=0.05)
    resized = record_of(trained(noisier, surrogate=surrogate))
    assert resized.held_out.coverage == pytest.approx(0.9, abs=0.03)


def test_an_estimator_that_memorised_the_table_is_not_judged_on_it():
    sample = simulated(80)
    estimator = make_pipeline(StandardScaler(), SVR(C=100, gamma=5, epsilon=0.001))
    estimator.fit(100 * sample.glasses, sample.values)
    about = ABOUT | {"scale": "log", "input_unit": "wt%"}
    with pytest.raises(InvalidInputError, match="fitted to this table"):
        import_estimator(estimator, sample, fitted_to_sample=False, **about)
    model = import_estimator(estimator, sample, fitted_to_sample=True, **about)
    fresh = simulated(2000, 1)
    predicted = model.predictor.mean.predict(fresh.glasses)
    np.testing.assert_allclose(predicted, estimator.predict(100 * fresh.glasses), atol=1e-8)
    true_error = np.sqrt(np.mean((predicted - fresh.values) ** 2))
    assert record_of(model).held_out.rmse == pytest.approx(true_error, rel=0.3)


def test_estimators_judged_on_a_table_that_they_have_not_seen():
    seen, table = simulated(100), simulated(200, 1)
    ridge = make_pipeline(PolynomialFeatures(), Ridge(1e-4)).fit(seen.glasses, seen.values)
    model = import_estimator(ridge, table, fitted_to_sample=False, scale="log", **ABOUT)
    error = np.sqrt(np.mean((ridge.predict(table.glasses) - table.values) ** 2))
    assert record_of(model).held_out.rmse == pytest.approx(error)
    logistic = LogisticRegression().fit(pass_fail().glasses, pass_fail().values)
    model = import_estimator(
        logistic, pass_fail(200, 1), fitted_to_sample=False, scale="logit", **ABOUT
    )
    assert record_of(model).classification.brier < 0.16


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"mean": Quadratic.flat(0, 3)}, "do not agree in shape"),
        ({"mean": Quadratic(0.0, np.full(4, np.nan), np.eye(4))}, "`linear`"),
        ({"mean": Quadratic(0.0, np.zeros(4, np.float32), np.eye(4))}, "`linear`"),
        ({"mean": Quadratic("0", np.zeros(4), np.eye(4))}, "`constant`"),
        ({"mean": Quadratic(1.7e308, np.full(4, 1.7e308), np.eye(4))}, "not finite"),
        ({"mean": ConformalMultiplier(np.ones(3))}, "`mean`"),
        ({"mean": Quadratic(0.0, np.zeros(4), np.tri(4))}, "not symmetric"),
        ({"variance": Quadratic.flat(0, 4)}, "not positive"),
        ({"multiplier": ConformalMultiplier(np.array([2.0, 1.0]))}, "ascend"),
    ],
)
def test_a_damaged_model_is_refused(damage, cause):
    model = trained(simulated(30), surrogate={"family": "pqm"})
    damaged = replace(model, predictor=replace(model.predictor, **damage))
    with pytest.raises(InvalidInputError, match=f"damaged: .*{cause}"):
        check(PropertyModel.from_bytes(damaged.to_bytes()))


def slots(node):
    """Every (container, key) in a tree of JSON."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list) and key != "json":
            yield from slots(child)


@pytest.mark.parametrize(
    "surrogate", [{"family": "gpr", "kernel": "matern * dot + periodic"}, {"family": "mlp"}]
)
def test_any_one_change_to_a_file_is_refused_or_harmless(surrogate):
    arrays = safetensors.numpy.load(trained(simulated(20), surrogate=surrogate).to_bytes())
    tree, refused = orjson.loads(arrays["tree"].tobytes()), 0
    for node, key in list(slots(tree)):
        kept = node[key]
        for node[key] in (None, [], {"json": "x"}, {"json": -1}, {"array": "array0"}, "quadratic"):
            arrays["tree"] = np.frombuffer(orjson.dumps(tree), np.uint8)
            try:
                model = PropertyModel.from_bytes(safetensors.numpy.save(arrays))
                check(model)
                record_of(model)
            except InvalidInputError:
                refused += 1
            else:
                assert np.isfinite(model.predictor.half_width(glasses(3), 0.9)).all()
        node[key] = kept
    assert refused > 300


def test_a_file_that_asks_for_unbounded_work_is_refused():
    model = trained(simulated(30), surrogate={"family": "pqm"})
    mean = Blend((model.predictor.mean,) * 6000, np.ones(6000), 0.0)
    with pytest.raises(InvalidInputError, match="at most 5,000 parts"):
        check(replace(model, predictor=replace(model.predictor, mean=mean)))


@pytest.mark.slow
def test_the_default_on_measured_glasses():
    sample, method = measured_conductivity(), METHODS["scaled_conformal"]()
    default, mixture = (
        cross_validate(sample, FAMILIES[family](), method).regression_report()
        for family in ("gpr", "pqm")
    )
    assert default.rmse < mixture.rmse
    assert 0.88 <= default.coverage <= 0.93
    assert default.mean_width < mixture.mean_width
    assert default.rmsce <= 0.03


@pytest.mark.parametrize(
    "given",
    [
        *({"surrogate": {"family": family}} for family in FAMILIES),
        {"surrogate": {"family": "gpr", "kernel": "matern"}},
        {"surrogate": {"family": "svr"}, "interval": {"method": "bootstrap", "members": 3}},
        {"surrogate": {"family": "pqm"}, "interval": {"method": "split_conformal"}},
        {"surrogate": {"family": "svr"}, "tuning": {"trials": 2}},
    ],
    ids=str,
)
def test_a_model_does_not_depend_on_the_number_of_cores(given):
    settings = TrainingSettings.model_validate(given)
    sample, scale = (
        (pass_fail(), "logit") if settings.surrogate.classifies else (simulated(), "linear")
    )
    one, many = (train(sample, settings, cores, scale=scale, **ABOUT) for cores in (1, 6))
    assert one.to_bytes() == many.to_bytes()
