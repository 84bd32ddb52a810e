"""Default settings where the truth does not have the model's form, and the gate on what fails."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import yaml
from scipy.stats import norm

from bench import worlds
from bench.common import site_of
from bench.honesty import DATA, one_draw, pooled
from tests.plants import solve
from tests.surrogates.samples import glasses, pass_fail, simulated, truth
from vitrify.formulation.plant import Plant
from vitrify.formulation.site import ServedModel
from vitrify.learning.promotion import objections_to
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import TrainingSettings, train
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source

NOISY = Plant.model_validate(yaml.safe_load((DATA / "noise_grows_plant.yaml").read_text()))


def trained(sample, scale="linear", **settings):
    settings = TrainingSettings(**settings)
    return train(sample, settings, unit="g/L", scale=scale, origin="simulated", data={})


@cache
def of_growing_noise(family="gpr", method="scaled_conformal"):
    sample = sample_from_table(
        read_glass_table(Source(DATA / "noise_grows.csv")), "release", scale="linear"
    )
    return trained(sample, surrogate={"family": family}, interval={"method": method})


def checks(model, sites=()):
    return {own.check: own.detail for own in objections_to(ServedModel("release", 2, model), sites)}


@pytest.mark.parametrize("family", ["gpr", "pqm", "svr", "mlp", "gbt"])
def test_the_interval_holds_at_the_recipe_where_noise_grows(family):
    site = site_of({"release": of_growing_noise(family)}, NOISY)
    batch = solve(site, NOISY.reference_feeds[0], None).batch
    soda, (own,) = 100 * batch.glass[2], batch.properties
    true = norm(1 + 0.1 * (soda - 8), 0.02 + 0.28 * ((soda - 8) / 16) ** 2)
    assert soda > 20 and true.cdf(own.high) - true.cdf(own.low) >= (
        0.88 if family == "gpr" else 0.85
    )
    assert not checks(of_growing_noise(family), [site])


def test_the_gate_objects_to_cover_that_is_short_where_the_recipes_lie():
    sites, even = (
        [site_of({"release": of_growing_noise()}, NOISY)],
        of_growing_noise("pqm", "delta"),
    )
    assert not checks(of_growing_noise(), sites) and not checks(even)
    assert "to the recipes" in checks(even, sites)["local_coverage"]


def test_uneven_cover_is_no_objection_where_the_recipes_lie_on_its_safe_side():
    limits = {"release": NOISY.properties["release"].model_copy(update={"maximum": 1.7})}
    site = site_of({"release": of_growing_noise()}, NOISY.model_copy(update={"properties": limits}))
    assert not checks(of_growing_noise("pqm", "delta"), [site])


@pytest.mark.parametrize(
    ("sample", "scale", "family"),
    [(simulated(), "linear", "gpr"), (pass_fail(), "logit", "logistic")],
)
def test_the_gate_objects_to_a_model_that_is_no_better_than_the_mean(sample, scale, family):
    shuffled = replace(sample, values=np.random.default_rng(0).permutation(sample.values))
    assert (
        "no better than" in checks(trained(shuffled, scale, surrogate={"family": family}))["skill"]
    )
    assert "skill" not in checks(trained(sample, scale, surrogate={"family": family}))


def test_another_family_doubts_where_it_is_wrong():
    """Products cannot follow a ripple, so their error there is far above its average."""
    sample, fresh = simulated(150, noise=0.02), glasses(2000, 7)

    def ripple(g):
        return 0.3 * np.sin(25 * g[:, 0])

    rippled = replace(sample, values=sample.values + ripple(sample.glasses))
    predictor = trained(rippled, surrogate={"family": "pqm"}).predictor
    errors = np.abs(truth(fresh) + ripple(fresh) - predictor.mean.predict(fresh))
    worst = np.argsort(errors)[-100:]
    assert np.mean(errors[worst] < predictor.half_width(fresh[worst], 0.9)) > 0.85


def test_gekko_full_takes_a_variance_that_is_too_large_to_write_out():
    site, feed = site_of({"release": of_growing_noise()}, NOISY), NOISY.reference_feeds[0]
    assert len(of_growing_noise().predictor.variance.members[0].points) > 150
    outcome = solve(site, feed, "gekko-full")
    assert outcome.engine == "gekko-full" and abs(outcome.engine_gap) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("world", [worlds.few, worlds.wavy, worlds.uneven, worlds.studies])
def test_recipes_hold_in_a_small_draw_of_each_world(world):
    found = pooled(one_draw(world, seed, feeds=5) for seed in range(100, 108))
    assert np.mean(found["holds"]) >= 0.85 and found["cover"] >= 0.85 and found["share"] > 0.9
