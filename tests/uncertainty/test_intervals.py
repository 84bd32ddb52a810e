"""Interval methods against fresh simulated measurements, MAPIE and textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from scipy import stats
from scipy.optimize import check_grad
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit

from tests.surrogates.samples import (
    NOISE_SD,
    chance_of_passing,
    glasses,
    pass_fail,
    simulated,
    truth,
)
from vitrify.errors import InvalidInputError
from vitrify.surrogates import stored
from vitrify.surrogates.base import Sample
from vitrify.surrogates.families import FAMILIES
from vitrify.surrogates.mixture import PartialQuadraticMixture
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.calibration import Judged
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.folds import assign_folds
from vitrify.uncertainty.methods import METHODS, pairings
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.property_model import from_modelled

SAMPLE, FRESH = simulated(200), simulated(4000, 1)
LINEAR = PartialQuadraticMixture(products=[])
TRUE_FORM = PartialQuadraticMixture(products=[("SiO2", "Na2O")])
FITS = {name: Fits(family(), SAMPLE, 0) for name, family in FAMILIES.items()}
IDEAL_HALF_WIDTH = 1.645 * NOISE_SD


def calibrate(method, learner, sample, seed):
    method.check_pairing(learner)
    return method.build(Fits(learner, sample, seed))


def quick(name):
    return METHODS[name](**({"members": 4} if "members" in METHODS[name].model_fields else {}))


@pytest.mark.parametrize(
    ("family", "method"),
    [pair for pair in pairings() if pair[1] not in ("probability", "simultaneous")],
)
def test_every_pairing_covers_without_being_wide(family, method):
    predictor = stored.load(stored.dump(quick(method).build(FITS[family])))
    half_width = predictor.half_width(FRESH.glasses, 0.9)
    covered = np.abs(FRESH.values - predictor.mean.predict(FRESH.glasses)) <= half_width
    slack = 0.05 if method == "split_conformal" else 0  # it has 40 rows to go by
    assert 0.85 - slack < covered.mean() < 0.96 + slack
    ideal = IDEAL_HALF_WIDTH
    if not FITS[family].learner.smooth:  # trees miss this saddle by more than the noise
        ideal = 1.645 * np.std(FRESH.values - predictor.mean.predict(FRESH.glasses))
    assert half_width.mean() < (1.35 + 4 * slack) * ideal


def test_every_other_pairing_is_refused_with_a_reason():
    refused = {(f, m) for f in FAMILIES for m in METHODS} - set(pairings())
    assert {("svr", "gaussian"), ("gpr", "resampling"), ("logistic", "delta")} <= refused
    for family, method in refused:
        with pytest.raises(InvalidInputError, match=f"`{method}` does not go with `{family}`: ."):
            calibrate(METHODS[method](), FAMILIES[family](), SAMPLE, 0)


@pytest.mark.parametrize("family", ["pqm", "gpr", "svr", "mlp"])
def test_the_default_width_grows_away_from_the_data(family):
    predictor = METHODS["scaled_conformal"]().build(FITS[family])
    near, far = predictor.half_width(np.array([SAMPLE.glasses.mean(0), [0.1, 0.8, 0.1, 0]]), 0.9)
    assert far > 1.2 * near
    assert isinstance(predictor.variance, Quadratic) or predictor.mean.smooth


def test_a_tree_covers_its_own_studies_and_new_ones_when_studies_lie_far_apart():
    """Each study varies a few oxides only, so one that is held out has an enormous leverage."""
    rng, size = np.random.default_rng(0), 16
    slopes = rng.normal(0, 20, size)

    def studies(count):
        uses = rng.random((count, size)) < np.linspace(1.3, 0.1, size)
        return rng.dirichlet(np.full(size, 4), count) * uses + 1e-4, rng.normal(0, 0.7, count)

    def measure(centres, biases, rows):
        study = np.repeat(np.arange(len(biases)), rows)
        g = centres[study] * rng.lognormal(0, 0.05, (len(study), size))
        g /= g.sum(1, keepdims=True)
        values = g @ slopes + biases[study] + rng.normal(size=len(study))
        return Sample(tuple(map(str, range(size))), g, values, study)

    covers, widths = [], []
    for _ in range(6):
        seen = studies(6)
        own, fresh, new = measure(*seen, 15), measure(*seen, 50), measure(*studies(100), 3)
        predictor = calibrate(METHODS["scaled_conformal"](), FAMILIES["linear_tree"](), own, 0)
        half_widths = [predictor.half_width(it.glasses, 0.9) for it in (own, fresh, new)]
        errors = [
            np.abs(it.values - predictor.mean.predict(it.glasses)) for it in (own, fresh, new)
        ]
        covers.append([np.mean(e <= w) for e, w in zip(errors, half_widths, strict=True)])
        widths.append([np.median(it) / np.quantile(errors[2], 0.9) for it in half_widths])
    assert np.min(covers) > 0.85
    assert (np.median(widths, axis=0) < [2, 2, 8]).all()  # of what holds 90% of new studies


def test_equations_13_and_14():
    def terms(g):
        return np.column_stack([g, g[:, 0] * g[:, 1]])

    design, new = terms(SAMPLE.glasses), glasses(5, 2)
    s = np.sqrt(np.linalg.lstsq(design, SAMPLE.values)[1][0] / 195)
    leverage = np.diag(terms(new) @ np.linalg.inv(design.T @ design) @ terms(new).T)
    delta, band = (calibrate(METHODS[m](), TRUE_FORM, SAMPLE, 0) for m in ("delta", "simultaneous"))
    expected = stats.t.ppf(0.95, 195) * s * np.sqrt(1 + leverage)
    np.testing.assert_allclose(delta.half_width(new, 0.9), expected, rtol=1e-8)
    expected = s * np.sqrt(5 * stats.f.ppf(0.9, 5, 195) * leverage)
    np.testing.assert_allclose(band.half_width(new, 0.9), expected, rtol=1e-8)


def test_the_simultaneous_band_holds_the_whole_truth_nine_times_in_ten():
    everywhere = np.random.default_rng(0).dirichlet(np.ones(4), 300)

    def holds(seed):
        band = calibrate(METHODS["simultaneous"](), TRUE_FORM, simulated(40, seed), 0)
        gap = np.abs(band.mean.predict(everywhere) - truth(everywhere))
        return (gap <= band.half_width(everywhere, 0.9)).all()

    assert 0.87 < np.mean([holds(seed) for seed in range(300)]) < 0.98


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.9, 0.95])
def test_conformal_intervals_equal_mapie(confidence):
    g, y, new, linear = SAMPLE.glasses, SAMPLE.values, glasses(5, 2), LinearRegression()
    split = calibrate(METHODS["split_conformal"](), LINEAR, SAMPLE, 0)
    errors = np.abs(y - split.mean.predict(g))
    aside = np.isclose(errors[:, None], split.multiplier.scores, rtol=0, atol=1e-12).any(1)
    assert aside.sum() == 40
    mapie = SplitConformalRegressor(linear.fit(g[~aside], y[~aside]), confidence, prefit=True)
    bounds = mapie.conformalize(g[aside], y[aside]).predict_interval(new)[1][:, :, 0]
    mean, half_width = split.mean.predict(new), split.half_width(new, confidence)
    np.testing.assert_allclose(np.c_[mean - half_width, mean + half_width], bounds, atol=1e-8)

    # MAPIE centres this interval on the folds' models, so only the scores can be compared.
    folds = PredefinedSplit(assign_folds(SAMPLE, 5, 0))
    mapie = CrossConformalRegressor(linear, confidence, cv=folds).fit_conformalize(g, y)
    scores = np.sort(mapie._mapie_regressor.conformity_scores_)
    cross = calibrate(METHODS["cross_conformal"](), LINEAR, SAMPLE, 0)
    np.testing.assert_allclose(cross.multiplier.scores, scores, atol=1e-8)


def test_a_confidence_past_the_calibration_rows_is_refused():
    with pytest.raises(InvalidInputError, match="40 calibration rows"):
        calibrate(METHODS["split_conformal"](), LINEAR, SAMPLE, 0).multiplier.at(0.99)


def test_an_ensemble_without_noise_is_as_narrow_as_the_paper_found():
    predictor = calibrate(METHODS["bootstrap"](with_noise=False), TRUE_FORM, SAMPLE, 0)
    assert predictor.half_width(FRESH.glasses, 0.9).mean() < 0.3 * IDEAL_HALF_WIDTH


def test_the_variance_network_finds_where_the_noise_is():
    sample, method = simulated(1000), METHODS["variance_network"]()

    def noise_sd(g):
        return NOISE_SD * np.exp(5 * (g[:, 0] - 0.47))

    noise = (sample.values - truth(sample.glasses)) * noise_sd(sample.glasses) / NOISE_SD
    predictor = calibrate(
        method, TRUE_FORM, replace(sample, values=truth(sample.glasses) + noise), 0
    )
    ratio = np.sqrt(predictor.variance.predict(FRESH.glasses)) / noise_sd(FRESH.glasses)
    assert np.log(ratio).std() < 0.3 * np.log(noise_sd(FRESH.glasses)).std()
    assert np.median(ratio) == pytest.approx(1, abs=0.1)

    def part(index):
        return lambda point: method.loss(point, sample.glasses[:20], noise[:20] ** 2)[index]

    assert check_grad(part(0), part(1), np.random.default_rng(0).normal(0, 0.3, 49)) < 1e-4


@pytest.mark.parametrize("family", ["logistic", "gp_classifier"])
def test_probabilities_are_near_the_true_ones(family):
    predictor = calibrate(METHODS["probability"](), FAMILIES[family](), pass_fail(200), 0)
    odds, chance = predictor.mean.predict(FRESH.glasses), chance_of_passing(FRESH.glasses)
    assert np.abs(from_modelled(odds, "logit") - chance).mean() < 0.06
    half_width = predictor.half_width(FRESH.glasses, 0.9)
    assert np.mean(np.abs(odds - np.log(chance / (1 - chance))) < half_width) > 0.88
    assert half_width.mean() / predictor.multiplier.factor < 1.5
    assert 1.1 < predictor.multiplier.factor < 2


def test_a_probability_may_have_no_interval():
    method = METHODS["probability"](widening=0)
    assert (
        not calibrate(method, FAMILIES["logistic"](), pass_fail(), 0)
        .half_width(glasses(3), 0.9)
        .any()
    )


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=15), st.integers(0, 99))
@settings(derandomize=True, deadline=None, max_examples=40)
def test_groups_and_replicates_never_straddle_folds(rows, seed):
    glass, group = np.array([*((i, i) for i in range(41)), *rows]).T
    sample = replace(SAMPLE.take(glass), groups=group)
    fold = assign_folds(sample, 5, seed)
    assert set(fold) == set(range(5))
    for label in (glass, group):
        assert all(len(set(fold[label == value])) == 1 for value in label)


def test_the_report_of_intervals_that_are_half_as_wide_as_they_should_be():
    hessian = np.zeros((4, 4))
    hessian[0, 1] = hessian[1, 0] = 20
    exact = Quadratic(0.0, np.array([1.0, -4.0, 2.0, 0.5]), hessian)
    predictor = Predictor(exact, Quadratic.flat(NOISE_SD**2 / 4, 4), NormalMultiplier())
    report = Judged.of(FRESH, [(np.arange(4000), predictor)]).regression_report()
    levels = np.array([level.confidence for level in report.levels])
    coverage = 2 * stats.norm.cdf(stats.norm.ppf((1 + levels) / 2) / 2) - 1
    assert report.rmse == pytest.approx(NOISE_SD, rel=0.03)
    assert report.coverage == pytest.approx(0.589, abs=0.02)
    assert report.mean_width == pytest.approx(IDEAL_HALF_WIDTH, rel=1e-3)
    assert report.rmsce == pytest.approx(np.sqrt(np.mean((coverage - levels) ** 2)), abs=0.01)
