from dataclasses import replace
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from models import simulation
from models.rebuild import PLANT, train_models
from tests import plants
from vitrify.engines.sqp.engine import solve
from vitrify.learning.experiments.candidates import chance_of_passing
from vitrify.learning.experiments.frontier import REACH, Frontier
from vitrify.learning.experiments.lagrangian import LagrangianMean
from vitrify.learning.experiments.loading_gain import LoadingGain
from vitrify.learning.experiments.region import LEAST_GAIN, Region
from vitrify.learning.experiments.request import ExperimentRequest, MethodName
from vitrify.learning.experiments.search import APART
from vitrify.learning.experiments.suggestion import suggest
from vitrify.learning.training import TrainingSettings, train
from vitrify.surrogates.base import Sample
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor

METHODS = get_args(MethodName)


def suggested(site, feeds=(plants.AP107,), count=4, **fields):
    return suggest(site, ExperimentRequest(feeds=list(feeds), count=count, **fields))


def matrix(glasses):
    return np.array([list(glass.composition.values()) for glass in glasses])


def pool_of(site, feeds, count=300):
    frontier = Frontier.of(site, feeds)
    return frontier, Region(frontier, np.random.default_rng(0)).around(frontier.recipes, count, 0.5)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=3, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000))
def test_every_glass_can_be_made_raises_a_loading_and_differs(method, seed):
    site, feeds = plants.starter(), plants.feeds(3, seed)
    glasses = suggested(site, feeds, 6, method=method, seed=seed).glasses
    made, span = matrix(glasses), site.highest - site.lowest
    assert len(glasses) == 6
    assert made.sum(axis=1) == pytest.approx(1)
    assert (made >= 0).all()
    assert (made <= site.highest + REACH * span + 1e-5).all()
    assert (made >= site.lowest - REACH * span - 1e-5).all()
    assert min((abs(a - b) / span).max() for a, b in combinations(made, 2)) >= APART
    for glass, fractions in zip(glasses, made, strict=True):
        feed = feeds[glass.feed_index]
        today = plants.solve(site, feed).batch.waste_loading
        assert glass.waste_loading_today == pytest.approx(today)
        assert glass.waste_loading >= today + LEAST_GAIN - 1e-7
        waste = site.reader.read(feed).oxides
        assert nnls(site.chemical_oxides.T, fractions - glass.waste_loading * waste)[1] < 1e-7


def test_the_seed_decides_the_glasses_and_fewer_are_the_first_of_more():
    first, more, other = (
        suggested(plants.starter(), count=count, seed=seed).glasses
        for count, seed in [(2, 1), (4, 1), (2, 2)]
    )
    assert first == more[:2]
    assert first != other


def test_rules_hold_in_a_plant_with_losses_and_traces():
    boron = {"weights": {"B2O3": 1}, "maximum": 0.08, "basis": "batched"}
    site = plants.site_with(**plants.real_plant().plant.model_dump() | {"rules": {"boron": boron}})
    made = matrix(suggested(site, site.plant.reference_feeds, 8).glasses)
    batched = made / site.columns.retention[:-1]
    share = batched[:, simulation.COMPONENTS.index("B2O3")] / batched.sum(axis=1)
    assert len(made) == 8
    assert 0.07 < share.max() <= 0.08


def test_nothing_is_suggested_where_a_rule_alone_holds_the_loading():
    answer = suggested(plants.site_with(rules={"soda": {"weights": {"Na2O": 1}, "maximum": 0.12}}))
    assert answer.glasses == []
    assert "rules" in answer.detail


@pytest.mark.parametrize("method", METHODS)
def test_a_feed_with_no_recipe_still_gets_experiments(method):
    properties = PLANT.model_dump()["properties"]
    properties["viscosity"].update(minimum=4, maximum=4.5)  # narrower than the interval
    glasses = suggested(plants.site_with(properties=properties), method=method).glasses
    assert [glass.waste_loading_today for glass in glasses] == [None] * 4
    assert min(glass.waste_loading for glass in glasses) > PLANT.min_waste_loading


def test_prices_from_predictions_are_the_engines_own():
    frontier = Frontier.of(plants.site_with(min_chance=0), list(PLANT.reference_feeds))
    own = solve(frontier.problem).prices[:, : frontier.prices.shape[1]]
    assert own.max() > 0.01
    assert frontier.prices.mean(axis=0) == pytest.approx(own.mean(axis=0), rel=0.35, abs=0.005)


def test_the_chance_is_the_share_of_simulated_measurements_within_limits():
    site, rng = plants.starter(), np.random.default_rng(0)
    _, pool = pool_of(site, plants.feeds(10, 3))
    limits, glasses = site.property_limits, np.repeat(pool.glass, 100, axis=0)
    measured = np.column_stack([simulation.measure(name, glasses, rng) for name in site.models])
    room = limits.sign * (measured[:, limits.property] - limits.at(glasses[:, None])[0])
    share = (room >= 0).all(axis=1).reshape(len(pool), -1).mean(axis=1)
    assert np.ptp(share) > 0.5
    assert abs(chance_of_passing(site, pool) - share).mean() < 0.08


def test_the_expected_lagrangian_is_the_mean_of_sampled_ones():
    rng = np.random.default_rng(0)
    frontier, pool = pool_of(plants.starter(), [plants.AP107], 20)
    unit = plants.starter().typical_sd
    broken = (rng.normal(size=(20_000, *pool.sd.shape)) * pool.sd - pool.room) / unit
    pressure = (frontier.prices * unit + 0.002 * broken).clip(0)
    sampled = (pressure**2).sum(axis=2).mean(axis=0) / (2 * 0.002) - pool.loading
    assert np.ptp(LagrangianMean(frontier, pool, rng).score(pool) + sampled) < 0.02 * np.ptp(
        sampled
    )


def test_a_melt_is_worth_what_refitting_a_linear_model_with_it_shows():
    glasses = simulation.draw_glasses(150, np.random.default_rng(0))
    gram, noise = glasses.T @ glasses, simulation.NOISE_SD["conductivity"] ** 2
    model = plants.starter_models()["conductivity"]
    variance = Quadratic(noise, np.zeros(len(gram)), 2 * noise * np.linalg.inv(gram))
    predictor = Predictor(model.predictor.mean, variance, NormalMultiplier())
    site = plants.site_with({"conductivity": replace(model, predictor=predictor)})
    frontier, pool = pool_of(site, [plants.AP107])
    only = np.array([[name == "conductivity.maximum" for name in site.property_limits.names]])
    frontier = replace(frontier, prices=1.0 * only, range_prices=0 * frontier.range_prices)
    method, recipe = (
        LoadingGain(frontier, pool, np.random.default_rng(0)),
        frontier.recipes.glass[0],
    )
    pool = pool.take((pool.room > -3 * pool.sd).all(axis=1))

    def half_width(gram):
        return 1.645 * np.sqrt(noise * (1 + recipe @ np.linalg.solve(gram, recipe)))

    for _ in range(3):
        freed = [half_width(gram) - half_width(gram + np.outer(g, g)) for g in pool.glass]
        scores = method.score(pool)
        assert scores == pytest.approx(freed, abs=0.15 * max(freed))
        pick = pool.take(scores.argmax()[None])
        method.note(pick)
        gram = gram + pick.glass.T @ pick.glass


def test_a_bound_of_the_range_that_holds_a_feed_is_stepped_over():
    chlorine = simulation.COMPONENTS.index("Cl")
    highest = plants.starter().highest.copy()
    highest[chlorine] = 0.7 * plants.solve(plants.starter(), plants.AP107).batch.glass[chlorine]
    narrow = replace(plants.starter_models()["pct"], highest=highest)
    first = suggested(plants.site_with({"pct": narrow})).glasses[0]
    assert first.composition["Cl"] > 1.1 * highest[chlorine]
    assert "range.Cl.maximum" in first.out_of_range


def test_entropy_seeks_the_boundary_of_a_pass_fail_test():
    glasses = simulation.draw_glasses(300, np.random.default_rng(0))
    soda = glasses[:, simulation.COMPONENTS.index("Na2O")]
    passed = soda + np.random.default_rng(1).normal(0, 0.01, 300) < 0.2
    model = train(
        Sample(simulation.COMPONENTS, glasses, passed.astype(float), np.arange(300)),
        TrainingSettings(surrogate={"family": "logistic"}),
        unit="probability",
        scale="logit",
        origin="simulated",
        data={},
    )
    limit = {"clear": {"model": "clear", "unit": "probability", "minimum": 0.9}}
    site = plants.site_with({"clear": model}, properties=limit)
    for glass in suggested(site, method="entropy").glasses:
        assert glass.properties["clear"].value == pytest.approx(0.5, abs=0.05)
        assert glass.chance_within_limits == pytest.approx(0.5, abs=0.05)
    assert all(len(suggested(site, method=method).glasses) == 4 for method in METHODS)


def test_trees_need_no_derivatives():
    glasses, values = simulation.draw_training_data(0, 150)
    settings = TrainingSettings(surrogate={"family": "gbt", "trees": 5}, folds=2)
    site = plants.site_with(train_models(glasses, {"pct": values["pct"]}, settings))
    found = suggested(site).glasses
    assert not site.smooth
    assert len(found) == 4
    assert all(glass.waste_loading > glass.waste_loading_today for glass in found)
