"""`<x` and `>x` say on which side of x a measurement lay, and no more."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import truncnorm
from sklearn.linear_model import LinearRegression

from bench.bounds import CENSORED, trial
from tests.learning.tables import CASES, table_in, table_with
from tests.surrogates.samples import NOISE_SD, glasses, simulated, truth
from vitrify.analysis.neighbours import _nearest
from vitrify.errors import InvalidInputError
from vitrify.learning.comparison import ComparisonSettings
from vitrify.learning.importing import import_estimator
from vitrify.learning.local_cover import uneven_cover
from vitrify.learning.record import record_of
from vitrify.learning.retraining import Material, retrain
from vitrify.learning.samples import sample_from_table
from vitrify.learning.study import Study
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Fit, Sample
from vitrify.surrogates.censoring import completed, likely_errors
from vitrify.surrogates.families import FAMILIES
from vitrify.surrogates.gaussian_process import GaussianProcess
from vitrify.surrogates.posterior import exact_stand_ins
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.calibration import Judged
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.methods import METHODS, pairings
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor
from vitrify.usecases.known_rows import ModelWithTables, disagreement, own_misfit

ABOUT = {"unit": "1", "scale": "linear", "origin": "simulated", "data": {}}
EXACT, FRESH = simulated(60), glasses(500, seed=1)
LIMIT = np.quantile(EXACT.values, 0.6)
SAMPLE = replace(EXACT, values=np.minimum(EXACT.values, LIMIT), bounds=1 * (EXACT.values > LIMIT))
BEYOND = FRESH[truth(FRESH) > LIMIT]
ZERO, ONE = Quadratic.flat(0, 4), Quadratic.flat(1, 4)


def shortfall(mean):
    """Beyond the limit, as a share of that of a model which stops there."""
    return np.mean(truth(BEYOND) - mean.predict(BEYOND)) / np.mean(truth(BEYOND) - LIMIT)


@pytest.fixture(scope="module")
def model():
    return train(SAMPLE, TrainingSettings(folds=3), **ABOUT)


def test_a_table_gives_its_bounds_on_the_modelling_scale():
    sample = sample_from_table(table_in(CASES / "above_limit.csv"), "vht", scale="log")
    assert (sample.bounds.tolist(), sample.values[1]) == ([0, 1], pytest.approx(np.log(100)))
    assert sample_from_table(table_with({"y": [1, 2]}), "y", scale="linear").bounds is None
    with pytest.raises(InvalidInputError, match="line 3: <1 is neither a pass nor a fail"):
        sample_from_table(table_with({"y": [0, "<1"]}), "y", scale="logit")


@pytest.mark.parametrize(("rows", "exact", "needed"), [(30, 11, 12), (100, 19, 20)])
def test_too_few_exact_values_are_refused(rows, exact, needed):
    sample = replace(simulated(rows), bounds=1 * (np.arange(rows) >= exact))
    with pytest.raises(InvalidInputError, match=f"only {exact} of {rows} .* needs {needed} exact"):
        train(sample, TrainingSettings(), **ABOUT)


def test_exact_values_from_one_study_alone_are_refused():
    sample = replace(SAMPLE, groups=SAMPLE.bounds * (1 + np.arange(60) % 3))
    with pytest.raises(InvalidInputError, match="once a group is held out, only 0 exact"):
        train(sample, TrainingSettings(), **ABOUT)


def test_a_bound_that_says_nothing_changes_little(model):
    values = SAMPLE.values - 1000 * (np.arange(60) == SAMPLE.bounds.argmax())
    loose = train(replace(SAMPLE, values=values), TrainingSettings(folds=3), **ABOUT)
    ours, usual = (record_of(it).held_out for it in (loose, model))
    assert ours.r_squared == pytest.approx(usual.r_squared, abs=0.1)
    assert ours.mean_width == pytest.approx(usual.mean_width, rel=0.25)


def test_a_bound_is_filled_in_with_the_moments_of_a_truncated_normal():
    rows = replace(simulated(3), values=np.array([0.5, -2, 7]), bounds=np.array([1, -1, 0]))
    filled, tails = completed(rows, Fit(ZERO, ONE)), truncnorm([0.5, -np.inf], [np.inf, -2])
    assert filled.values == pytest.approx([*tails.mean(), 7])
    assert filled.doubts == pytest.approx([*tails.var(), 0])


def test_stand_ins_give_the_posterior_that_rejection_sampling_does():
    covariance = 0.8 ** np.abs(np.subtract.outer(range(4), range(4)))
    values, bounds = np.array([0.5, 0, 1.5]), np.array([1, 1, -1])
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(4), covariance, 100_000)
    kept = draws[(bounds * (draws[:, :3] - values) > 0).all(1), 3]
    standing, further = exact_stand_ins(covariance[:3, :3], values, bounds)
    weights = np.linalg.solve(covariance[:3, :3] + np.diag(further), covariance[3, :3])
    posterior = weights @ standing, 1 - weights @ covariance[3, :3]
    assert posterior == pytest.approx((kept.mean(), kept.var()), abs=0.02)


@pytest.mark.parametrize("side", [-1, 1])
def test_errors_for_calibration_scatter_as_the_uncensored_ones_did(side):
    mean, errors = np.random.default_rng(0).normal(0, 2, (2, 2000))
    bounds = side * (side * (mean + errors) > 0)
    rows = replace(simulated(2000), values=np.where(bounds, 0, mean + errors), bounds=bounds)
    drawn = likely_errors(rows, mean, np.ones(2000), 0)
    assert (drawn.mean(), drawn.std()) == pytest.approx((errors.mean(), errors.std()), abs=0.1)
    assert (side * (mean + drawn)[bounds != 0] >= 0).all()


def test_a_bound_that_is_met_is_no_error_and_no_hit():
    values, bounds = np.array([1.0, -9, 9, 3]), np.array([0, 1, -1, 1])
    rows = Sample(EXACT.components, FRESH[:4], values, np.arange(4), bounds=bounds)
    judged = Judged.of(rows, [(np.arange(4), Predictor(ZERO, ONE, NormalMultiplier()))])
    report = judged.regression_report()
    assert (report.rows, report.rmse, report.coverage) == (2, pytest.approx(5**0.5), 0.5)


def test_the_default_model_follows_the_truth_beyond_the_limit(model):
    predictor = model.predictor
    assert abs(shortfall(predictor.mean)) < 0.5
    assert predictor.noise.predict(FRESH).mean() ** 0.5 == pytest.approx(NOISE_SD, rel=0.3)
    assert record_of(model).held_out.rmse < 2.5 * NOISE_SD


def test_a_sparse_process_does_too():
    assert abs(shortfall(GaussianProcess(inducing_points=30).fit(SAMPLE, 0).mean)) < 0.5


def test_a_mixture_model_does_too_and_counts_what_was_filled_in_as_noise():
    fits = Fits(FAMILIES["pqm"](), SAMPLE, 0)
    certain = fits.learner.fit(replace(fits.fitted_rows, doubts=None), 0)
    assert abs(shortfall(fits.whole.mean)) < 0.5
    assert fits.whole.variance.constant > 1.2 * certain.variance.constant


def test_the_gate_reads_the_kept_rows_as_bounds(model):
    loose = replace(model.region, values=SAMPLE.values - SAMPLE.bounds)
    kept = ModelWithTables(replace(model, region=loose).to_bytes(), [])
    as_values = replace(model, region=replace(loose, bounds=None))
    assert own_misfit(kept) is None
    assert own_misfit(ModelWithTables(as_values.to_bytes(), []))
    assert disagreement(ModelWithTables(as_values.to_bytes(), []), kept) is None
    assert uneven_cover(model, BEYOND[:1]) is None


def test_an_estimator_is_not_blamed_for_predicting_beyond_a_bound():
    seen = simulated(200, seed=2)
    plane = LinearRegression().fit(seen.glasses, seen.values)
    censored, exact = (
        record_of(import_estimator(plane, it, fitted_to_sample=False, **ABOUT)).held_out
        for it in (SAMPLE, EXACT)
    )
    assert censored.rows < 50
    assert censored.rmse == pytest.approx(exact.rmse, rel=0.35)


def test_retraining_keeps_the_bounds(model):
    new, settings = simulated(4, seed=3), TrainingSettings(folds=2)
    material = Material(model, 1, settings, SAMPLE, new, "abcd", np.ones(4, bool), "simulated", {})
    challenger, _ = retrain(material)
    assert challenger.region.bounds.tolist() == [*SAMPLE.bounds, 0, 0, 0, 0]
    assert abs(shortfall(challenger.predictor.mean)) < 0.5


def test_a_comparison_judges_bounds_as_bounds():
    table = table_with({"y": [f">{LIMIT}" if it > LIMIT else it for it in EXACT.values]})
    pairing = {"models": [{"family": "gpr"}], "intervals": [{"method": "gaussian"}]}
    study = Study.of(table, ComparisonSettings(target="y", folds=2, **pairing))
    (result,) = study.conclude([step() for step in study.steps()]).pairings
    assert result.rmse < 2.5 * NOISE_SD


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "method"), [pair for pair in pairings() if not FAMILIES[pair[0]].classifies]
)
def test_every_pairing_takes_bounds(family, method):
    fits = Fits(FAMILIES[family](), SAMPLE, 0)
    as_values = Fits(fits.learner, replace(SAMPLE, bounds=None), 0)
    ours, theirs = (shortfall(METHODS[method]().build(it).mean) for it in (fits, as_values))
    assert abs(ours) < 0.75 * theirs


@pytest.mark.slow
def test_intervals_hold_beyond_the_limit_where_the_truth_has_another_form():
    trials = [trial(seed, *case, TrainingSettings()) for seed, case in enumerate(CENSORED * 2)]
    ours, dropped = (
        {key: np.mean([it[name][key] for it in trials]) for key in trials[0][name]}
        for name in ("as bounds", "dropped")
    )
    assert ours["cover beyond"] > 0.87 > dropped["cover beyond"]
    assert ours["width"] < 1.1 * dropped["width"]
    assert abs(ours["bias beyond"]) < abs(dropped["bias beyond"]) / 3


def test_a_neighbour_shows_its_bound(model):
    for glass, bound in zip(SAMPLE.glasses[:8], SAMPLE.bounds, strict=False):
        assert _nearest(model, glass)[0].bound == (">" if bound else None)
