"""Recipes stay near the training glasses, and every answer says how near."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from models import simulation
from models.rebuild import SEED
from tests import plants
from tests.plants import AP107, additions, solve
from tests.surrogates.samples import simulated
from vitrify.analysis.case import Case
from vitrify.analysis.explanation import explain
from vitrify.analysis.verification import verify
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.request import OptimizeRequest, VerifyRequest
from vitrify.uncertainty.region import Region

TRAINING, MEASURED = simulation.draw_training_data(SEED)


def unusualness(region, glasses):
    return np.sqrt(region.squared_unusualness.predict(glasses))


def with_radius(factor, names=tuple(MEASURED), **changes):
    def scaled(model):
        return replace(model, region=replace(model.region, whitener=model.region.whitener / factor))

    models = {name: scaled(plants.starter_models()[name]) for name in names}
    return plants.site_with(models, **changes)


def test_it_is_the_mahalanobis_distance_that_holds_95_percent():
    found = unusualness(plants.starter_models()["pct"].region, TRAINING)
    inverse = np.linalg.pinv(np.cov(TRAINING.T), 1e-9)
    exact = cdist(TRAINING, [TRAINING.mean(axis=0)], "mahalanobis", VI=inverse)[:, 0]
    assert np.corrcoef(found, exact)[0, 1] > 0.98
    assert np.mean(found <= 1) == pytest.approx(0.95, abs=0.015)


def test_thousands_of_routine_melts_do_not_shrink_it():
    study = simulated(200)
    routine = study.glasses[0] + np.random.default_rng(0).normal(0, 0.002, (3000, 4))
    routine /= routine.sum(axis=1, keepdims=True)
    both = replace(simulated(3200), glasses=np.vstack([study.glasses, routine]))
    assert np.mean(unusualness(Region.around(both), study.glasses) <= 1) > 0.93


def test_oxides_that_always_moved_together_may_not_part():
    line = np.linspace(0.1, 0.2, 30)
    glasses = np.column_stack([1 - 2 * line, line, line, 0 * line])
    region = Region.around(replace(simulated(30), glasses=glasses))
    near, apart = unusualness(region, np.array([[0.7, 0.151, 0.149, 0], [0.7, 0.19, 0.11, 0]]))
    assert near < 1 and apart > 5


@pytest.mark.parametrize("engine", ["sqp", "gekko", "gekko-full", "mip", "evolutionary"])
def test_every_engine_keeps_to_it(engine):
    site = with_radius(0.6)
    outcome, best = solve(site, AP107, engine), solve(site, AP107)
    assert outcome.engine == engine and "range.region" in best.limits
    region, glass = site.models["pct"].model.region, np.array([outcome.batch.glass])
    assert 0.93 < outcome.batch.unusualness == pytest.approx(unusualness(region, glass)[0])
    assert outcome.batch.unusualness < 1
    assert outcome.batch.waste_loading == pytest.approx(best.batch.waste_loading, abs=2e-3)


def test_a_region_of_one_model_is_named_after_its_property():
    outcome = solve(with_radius(0.6, ["pct"]), AP107)
    assert [name for name in outcome.limits if "region" in name] == ["range.region.pct"]


def test_its_price():
    def loading(factor):
        return solve(with_radius(factor, chemical={"resolution_kg": 0}), AP107).batch.waste_loading

    case = Case.of(with_radius(0.6, chemical={"resolution_kg": 0}), OptimizeRequest(feed=AP107))
    (price,) = (own for own in explain(case).prices if own.limit == "range.region")
    assert price.unit == "unusualness"
    assert price.loading_per_unit == pytest.approx(
        (loading(0.603) - loading(0.6)) / 0.005, rel=0.05
    )
    assert price.gain_if_removed == pytest.approx(loading(100) - loading(0.6), abs=1e-4)


def test_a_corner_of_the_range_is_out_of_range():
    site = plants.starter()
    corner = np.where(np.arange(20) % 2, site.highest, site.lowest)
    silica = simulation.COMPONENTS.index("SiO2")
    corner = 0.8 * corner + 0.2 * site.centre
    corner[silica] += 1 - corner.sum()
    glasses = [
        dict(zip(simulation.COMPONENTS, g.tolist(), strict=True)) for g in (site.centre, corner)
    ]
    centre, far = predict(site, PredictRequest(glasses=glasses)).predictions
    assert centre.in_range and centre.unusualness < 0.1
    assert not far.in_range and far.unusualness > 1 and "range.region" in far.out_of_range


def test_a_verification_outside_it_is_not_acceptable():
    doses = additions(plants.starter(), solve(plants.starter(), AP107))
    verdict = verify(with_radius(0.6), VerifyRequest(feed=AP107, additions_kg=doses))
    assert verdict.broken == ("range.region",) and verdict.unusualness > 1


def test_the_explanation_lists_the_nearest_glasses_with_what_was_measured():
    site = plants.starter()
    nearest = explain(Case.of(site, OptimizeRequest(feed=AP107))).nearest_glasses["pct"]
    whitener, glass = site.models["pct"].model.region.whitener, solve(site, AP107).batch.glass
    distances = cdist(TRAINING, [glass], "mahalanobis", VI=whitener.T @ whitener)[:, 0]
    for own, row in zip(nearest, np.argsort(distances)[:3], strict=True):
        assert list(own.glass.values()) == TRAINING[row].tolist()
        assert own.measured == pytest.approx(np.exp(MEASURED["pct"][row])) and own.unit == "g/L"
        assert own.distance == pytest.approx(distances[row], abs=1e-3)
        assert own.source == f"training.csv, line {row + 2}"


def test_models_with_no_region_have_no_such_limit():
    models = {name: replace(own, region=None) for name, own in plants.starter_models().items()}
    site = plants.site_with(models)
    assert solve(site, AP107).batch.unusualness is None
    assert explain(Case.of(site, OptimizeRequest(feed=AP107))).nearest_glasses["pct"] == []
