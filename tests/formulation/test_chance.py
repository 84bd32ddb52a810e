"""The chance of meeting every limit, and the limit on it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import logistic

from tests import plants
from tests.plants import AP107, additions, changed, solve
from vitrify.analysis.case import Case
from vitrify.analysis.explanation import explain
from vitrify.analysis.verification import verify
from vitrify.errors import InvalidInputError
from vitrify.formulation.chance import chance_of_all
from vitrify.formulation.request import OptimizeRequest, VerifyRequest
from vitrify.learning.recalibration import _times

ENGINES = ["sqp", "gekko", "gekko-full", "mip", "evolutionary"]


def with_predictors(change):
    models = plants.starter_models().items()
    return {name: replace(model, predictor=change(model.predictor)) for name, model in models}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.floats(-30, 30), st.floats(0.01, 30), st.floats(-30, 30))
def test_two_sides_of_a_property_and_one_of_another(above, width, other):
    found = chance_of_all(np.array([[above, width - above, other]]), np.array([0]))
    nearer = min(above, width - above)
    expected = (logistic.cdf(nearer) - logistic.cdf(nearer - width)) * logistic.cdf(other)
    assert found.chance[0] == pytest.approx(expected, rel=1e-9)


def test_a_recipes_chance_against_drawn_errors_of_model_and_analysis():
    site, rng, count = plants.starter(), np.random.default_rng(0), 40_000
    batch = solve(site, AP107).batch
    case = Case.of(site, OptimizeRequest(feed=AP107)).as_transferred(batch.feed_oxide_kg)
    charges = case.drifted(rng.normal(1, 0.03, (count, len(case.analytes))))
    held = np.vecmat(charges.amounts_kg(np.tile(batch.additions_kg, (count, 1))), charges.sources)
    glasses, holds = held / held.sum(axis=1, keepdims=True), np.ones(count, bool)
    for name, served in site.models.items():
        own, limits = served.model.predictor, site.plant.properties[name]
        scale = max(own.multiplier.at(0.9) / 1.645, 1)
        sd = np.sqrt(scale**2 * own.variance.predict(glasses) - own.noise.predict(glasses))
        true = rng.normal(own.mean.predict(glasses), sd)
        if name == "so3_tolerance":
            holds &= true >= 100 * glasses[:, site.plant.components.index("SO3")]
        else:
            holds &= (np.exp(true) >= (limits.minimum or 0)) & (np.exp(true) <= limits.maximum)
    # Its own tails are heavier than these normal ones.
    assert batch.chance_within_limits <= holds.mean() < batch.chance_within_limits + 0.025


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_keeps_to_a_raised_chance(engine):
    usual, sure = solve(plants.starter(), AP107), solve(plants.starter(), AP107, min_chance=0.995)
    outcome = solve(plants.starter(), AP107, engine, min_chance=0.995)
    assert outcome.engine == engine and 0.995 <= outcome.batch.chance_within_limits < 0.999
    assert outcome.batch.waste_loading == pytest.approx(sure.batch.waste_loading, abs=2e-3)
    assert "min_chance" in sure.limits
    assert sure.batch.waste_loading < usual.batch.waste_loading - 3e-3


def test_a_request_may_not_lower_it():
    with pytest.raises(InvalidInputError, match=r"0\.9 is below the plant's 0\.95") as refusal:
        solve(plants.starter(), AP107, min_chance=0.9)
    assert refusal.value.field == "min_chance"


def test_a_verification_gives_the_recipes_chance_and_is_held_to_the_limit():
    site = plants.starter()
    outcome = solve(site, AP107)
    asked = {"feed": AP107, "additions_kg": additions(site, outcome)}
    verdict = verify(site, VerifyRequest(**asked))
    assert verdict.acceptable
    assert verdict.chance_within_limits == pytest.approx(outcome.batch.chance_within_limits)
    assert verify(site, VerifyRequest(**asked, min_chance=0.999)).broken == ("min_chance",)
    too_much = verify(site, VerifyRequest(**asked | {"feed": changed(AP107, volume_l=1300)}))
    assert too_much.chance_within_limits < 0.05


def test_noise_that_cannot_be_told_apart_counts_as_error_and_gives_no_figure():
    models = with_predictors(lambda own: replace(own, noise=None))
    bounded, free = (solve(plants.site_with(models, min_chance=own), AP107) for own in (0.95, 0))
    assert bounded.batch.chance_within_limits is None and "min_chance" in bounded.limits
    usual = solve(plants.starter(), AP107).batch.waste_loading
    assert bounded.batch.waste_loading < usual - 5e-3 < usual < free.batch.waste_loading + 1e-4


def test_what_a_drift_alarm_adds_to_the_intervals_counts_as_error():
    site, asked = plants.starter(), {"feed": AP107}
    asked["additions_kg"] = additions(site, solve(site, AP107))
    models = with_predictors(lambda own: replace(own, multiplier=_times(own.multiplier, 1.5)))
    assert verify(plants.site_with(models), VerifyRequest(**asked)).chance_within_limits < 0.8


def test_the_prices_of_the_chance_and_of_a_limit_that_binds_only_through_it():
    def site(**changes):
        return plants.site_with(chemical={"resolution_kg": 0}, **{"min_chance": 0.999} | changes)

    def gain(**changes):
        return solve(site(**changes), AP107).batch.waste_loading - explanation.waste_loading

    explanation = explain(Case.of(site(), OptimizeRequest(feed=AP107)))
    prices = {price.limit: price for price in explanation.prices}
    assert prices["min_chance"].unit == "probability"
    eased = gain(min_chance=0.99895) / 5e-5
    assert prices["min_chance"].loading_per_unit == pytest.approx(eased, rel=0.05)
    assert prices["min_chance"].gain_if_removed == pytest.approx(gain(min_chance=0), abs=1e-4)

    assert "conductivity.maximum" not in solve(site(), AP107).limits
    properties = site().plant.model_dump()["properties"]
    properties["conductivity"]["maximum"] += 0.002
    eased = gain(properties=properties) / 0.002
    assert prices["conductivity.maximum"].loading_per_unit == pytest.approx(eased, rel=0.05)


@pytest.mark.parametrize("engine", ["sqp", "gekko"])
def test_a_plant_with_no_property_limit_and_no_region(engine):
    models = {name: replace(own, region=None) for name, own in plants.starter_models().items()}
    free = plants.starter().plant.model_dump()["properties"]
    free = {name: own | {"minimum": None, "maximum": None} for name, own in free.items()}
    batch = solve(plants.site_with(models, properties=free), AP107, engine).batch
    assert batch.chance_within_limits == 1 and batch.waste_loading > 0.3


def test_a_refusal_names_the_properties_on_which_the_chance_hangs():
    outcome = solve(plants.starter(), AP107, min_chance=0.9999, min_waste_loading=0.275)
    assert outcome.status == "infeasible"
    assert {"min_chance", "conductivity.maximum"} <= set(outcome.limits)
