"""Batches so small that a step of the scales matters."""

import numpy as np
import pytest

from models.rebuild import PLANT
from tests.plants import AP107, additions, changed, site_with, solve, starter
from vitrify.engines import whole_steps
from vitrify.engines.formulate import formulate
from vitrify.formulation.check import assess
from vitrify.formulation.request import Options
from vitrify.formulation.vessel import Vessel

SMALL = changed(PLANT.reference_feeds[-1], volume_l=0.05)


def passes(site, feed, doses_kg):
    vessel = Vessel.of(site, Options())
    charge = vessel.charge([feed], [vessel.read(feed)]).take(np.zeros(len(doses_kg), np.intp))
    with np.errstate(all="ignore"):
        return assess(site, charge, doses_kg, site.level(None))


@pytest.mark.parametrize(
    ("engine", "volume_l", "by_evolution"), [("sqp", 0.01, 0.0977), ("gekko", 0.05, 0.2612)]
)
def test_a_small_batch_gets_a_recipe_that_no_step_improves(engine, volume_l, by_evolution):
    feed = changed(AP107, volume_l=volume_l)
    outcome = solve(starter(), feed, engine)
    assert outcome.batch.waste_loading > by_evolution
    assert not any(limit.startswith("bags") for limit in outcome.limits)
    assert {"k3_corrosion.maximum"} <= set(outcome.limits) <= set(solve(starter(), AP107).limits)
    grams = 1000 * np.array(outcome.batch.additions_kg)
    assert grams == pytest.approx(grams.round())
    steps = np.vstack([np.zeros_like(grams), np.eye(len(grams))])
    swaps = (steps[:, None] - steps).reshape(-1, len(grams))
    near = passes(starter(), feed, np.maximum(grams + swaps, 0) / 1000)
    assert near.passes[0]
    assert near.waste_loading[near.passes].max() < outcome.batch.waste_loading + 2e-4


def test_a_feed_gets_the_same_recipe_in_any_company():
    feeds = [AP107, SMALL, changed(AP107, volume_l=20)]
    together = formulate(starter(), feeds, Options(), 60, effort="local")
    for feed, outcome in zip(feeds, together, strict=True):
        assert outcome.batch.additions_kg == solve(starter(), feed).batch.additions_kg


def test_an_ordinary_batch_is_solved_once(monkeypatch):
    monkeypatch.setattr(whole_steps, "without_rounding", pytest.fail)
    assert solve(starter(), changed(AP107, volume_l=100)).status == "optimal"


def test_stocks_and_bags_hold_to_the_step_on_coarse_scales():
    site = site_with(chemical={"resolution_kg": 20, "dosing_tolerance": 0}, reference_feeds=[])
    outcome = solve(site, AP107, stock_kg={"boric_acid": 100}, bag_kg={"silica": 50})
    doses = additions(site, outcome)
    assert outcome.batch.waste_loading > 0.24
    assert doses["boric_acid"] == 100
    assert doses.pop("silica") % 50 == 0
    assert all(kg % 20 == 0 for kg in doses.values())


def test_a_loading_out_of_reach_is_told_from_the_best_whole_steps():
    outcome = solve(starter(), SMALL, min_waste_loading=0.27)
    assert outcome.status == "infeasible"
    assert outcome.nearest_waste_loading > 0.26
    assert "coarse" in outcome.message
