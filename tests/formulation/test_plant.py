from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from models import rebuild, simulation
from tests import plants
from tests.plants import AP107, solve
from vitrify.errors import InvalidInputError
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.recipe import describe_recipe
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample

PROPERTIES = rebuild.PLANT.model_dump()["properties"]


def test_the_truth_gives_the_published_figures_for_the_first_glass():
    values = [simulation.true_values(name, simulation.REAL_GLASSES[:1])[0] for name in PROPERTIES]
    values = np.where(
        [scale == "log" for scale in simulation.SCALES.values()], np.exp(values), values
    )
    np.testing.assert_allclose(values, [6.582, 0.4377, 2.011, 0.3852, 0.0239], rtol=2e-3)


def test_the_shipped_models_are_what_the_script_builds():
    glasses, values = simulation.draw_training_data(rebuild.SEED)
    built = rebuild.train_models(glasses, {"conductivity": values["conductivity"]})["conductivity"]
    shipped = plants.starter_models()["conductivity"]
    assert built.celsius == shipped.celsius == 1150
    np.testing.assert_allclose(
        built.predictor.mean.predict(glasses), shipped.predictor.mean.predict(glasses), atol=5e-3
    )
    np.testing.assert_allclose(
        built.predictor.half_width(glasses, 0.9),
        shipped.predictor.half_width(glasses, 0.9),
        rtol=0.02,
    )


@pytest.mark.parametrize("name", PROPERTIES)
def test_starter_intervals_cover_fresh_measurements_and_are_no_wider_than_need_be(name):
    rng, predictor = np.random.default_rng(1), plants.starter_models()[name].predictor
    glasses = simulation.draw_glasses(4000, rng)
    half_width = predictor.half_width(glasses, 0.9)
    assert (
        0.87
        < np.mean(
            np.abs(simulation.measure(name, glasses, rng) - predictor.mean.predict(glasses))
            < half_width
        )
        < 0.95
    )
    assert half_width.mean() < 1.3 * 1.645 * simulation.NOISE_SD[name]


def test_intervals_widen_away_from_the_data():
    near = dict(
        zip(simulation.COMPONENTS, simulation.REAL_GLASSES.mean(axis=0).tolist(), strict=True)
    )
    answer = predict(plants.starter(), PredictRequest(glasses=[near, {"SiO2": 0.75, "Na2O": 0.25}]))
    inside, outside = answer.predictions
    assert (inside.in_range, outside.in_range) == (True, False)
    assert "range.SiO2.maximum" in outside.out_of_range
    (low, high), (far_low, far_high) = (
        p.properties["conductivity"].interval for p in answer.predictions
    )
    assert np.log(far_high / far_low) > 1.1 * np.log(high / low)


def test_a_model_that_tells_fewer_components_apart_sees_the_rest_as_others():
    glasses, values = simulation.draw_training_data(5, 200)
    kept = [simulation.COMPONENTS.index(name) for name in ("SiO2", "Na2O", "Li2O")]
    coarse = np.column_stack([glasses[:, kept], 1 - glasses[:, kept].sum(axis=1)])
    sample = Sample(
        ("SiO2", "Na2O", "Li2O", "Others"), coarse, values["conductivity"], np.arange(200)
    )
    settings = TrainingSettings.model_validate({"surrogate": {"family": "gpr", "kernel": "rbf"}})
    model = train(sample, settings, unit="S/cm", scale="log", origin="simulated", data={})
    site = plants.site_with({"conductivity": model}, reference_feeds=[])
    recipe = describe_recipe(site, solve(site, AP107, "gekko"))
    own = [recipe.glass[name] for name in sample.components[:3]]
    expected = np.exp(model.predictor.mean.predict(np.array([[*own, 1 - sum(own)]])))
    assert (recipe.engine, recipe.properties["conductivity"].value) == (
        "gekko",
        pytest.approx(expected[0]),
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"components": ["SiO2", "Na2O"]}, "include Others"),
        ({"components": ["SiO2", "Na20", "Others"]}, "Na2O"),
        ({"rules": {"alkali": {"weights": {"Na2O": 1}, "maximum": 24}}}, "0.24 for 24 wt%"),
        ({"rules": {"lead": {"weights": {"PbO": 1}, "maximum": 0.01}}}, "rules.lead names PbO"),
        ({"rules": {"Viscosity": {"weights": {"Na2O": 1}, "maximum": 0.2}}}, "used twice"),
        ({"rules": {"range": {"weights": {"Na2O": 1}, "maximum": 0.2}}}, "kept for"),
        ({"retention": {"Cs2O": 0.9}}, "retention names Cs2O"),
        (
            {"properties": PROPERTIES | {"pct": PROPERTIES["pct"] | {"minimum": 5.0}}},
            "below the maximum",
        ),
    ],
)
def test_a_contradictory_plant_is_refused(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        plants.site_with(**changes)


def test_a_plant_and_its_models_must_agree():
    with pytest.raises(InvalidInputError, match="limits are in g/L, but model pct is in g/m2"):
        plants.site_with({"pct": replace(plants.starter_models()["pct"], unit="g/m2")})
    with pytest.raises(InvalidInputError, match="log scale"):
        plants.site_with(properties=PROPERTIES | {"pct": PROPERTIES["pct"] | {"minimum": 0.0}})


def test_many_glasses_at_once_are_predicted_as_each_is_alone():
    rng, site = np.random.default_rng(3), plants.starter()
    names = [name.replace("Fe2O3", "FeO").upper() for name in simulation.COMPONENTS]
    rows = simulation.draw_glasses(60, rng) * rng.uniform(0.985, 1.015, (60, 1))
    glasses = [dict(zip(names, row, strict=True)) for row in rows.tolist()]
    glasses[7] = dict(reversed(glasses[7].items()))
    together = predict(site, PredictRequest(glasses=glasses)).predictions
    for glass, own in zip(glasses, together, strict=True):
        (alone,) = predict(site, PredictRequest(glasses=[glass])).predictions
        assert own.out_of_range == alone.out_of_range
        assert own.properties["pct"].interval == pytest.approx(alone.properties["pct"].interval)

    glasses[41]["SIO2"] += 0.1
    with pytest.raises(InvalidInputError) as refusal:
        predict(site, PredictRequest(glasses=glasses))
    assert refusal.value.field == "glasses.41"


def test_masses_and_costs_are_shown_without_the_noise_of_their_sums():
    for feed in plants.feeds(10, 4):
        outcome = solve(plants.starter(), plants.changed(feed, volume_l=None, glass_mass_kg=1000))
        recipe = describe_recipe(plants.starter(), outcome)
        assert recipe.glass_mass_kg == 1000
        assert recipe.cost == round(recipe.cost, 6)
