"""A prediction's verdict is a verification's, where there is no process error."""

from functools import cache

import numpy as np
import pytest

from tests.plants import AP107, additions, changed, site_with, solve
from vitrify.analysis.verification import verify
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.recipe import describe_recipe
from vitrify.formulation.request import VerifyRequest

EXACT = changed(AP107, rsd=0.0)
RULES = {
    "alkali": {"weights": {"Na2O": 1, "K2O": 0.66}, "maximum": 0.22, "basis": "batched"},
    "boron": {"weights": {"B2O3": 1}, "minimum": 0.07, "maximum": 0.125},
}


@cache
def plant_and_recipe():
    site = site_with(rules=RULES, retention={"Na2O": 0.95, "SO3": 0.8}, reference_feeds=[])
    return site, solve(site, EXACT)


@pytest.mark.parametrize("asked", [{}, {"min_chance": 0.9999, "confidence": 0.95}])
def test_a_glass_is_judged_as_its_batch_is(asked):
    site, outcome = plant_and_recipe()
    rng, doses = np.random.default_rng(0), additions(site, outcome)
    verdicts = []
    for spread in np.geomspace(0.003, 0.5, 40):
        made = {name: kg * rng.lognormal(0.03, spread) for name, kg in doses.items()}
        verdicts.append(verify(site, VerifyRequest(feed=EXACT, additions_kg=made, **asked)))
    request = PredictRequest(glasses=[verdict.glass for verdict in verdicts], **asked)
    for verdict, own in zip(verdicts, predict(site, request).predictions, strict=True):
        assert (own.acceptable, tuple(own.broken)) == (verdict.acceptable, verdict.broken)
        assert own.chance_within_limits == pytest.approx(verdict.chance_within_limits, abs=1e-9)
        assert own.rules["alkali"].value == pytest.approx(verdict.rules["alkali"].value)
    seen = {name for verdict in verdicts for name in verdict.broken}
    assert {"alkali.maximum", "min_chance", "range.region", "viscosity.maximum"} <= seen
    assert asked or any(verdict.acceptable for verdict in verdicts)


def test_a_recipe_shows_each_rule_on_its_own_basis():
    recipe = describe_recipe(*plant_and_recipe())
    alkali, boron = recipe.rules.values()
    batched = recipe.batched_glass
    assert alkali.value == pytest.approx(batched["Na2O"] + 0.66 * batched["K2O"])
    assert (alkali.limits, alkali.basis) == ((None, 0.22), "batched")
    assert boron.value == pytest.approx(recipe.glass["B2O3"])


def test_a_glass_typed_at_a_limit_meets_it():
    glasses = [{"B2O3": b, "SiO2": 0.6, "Al2O3": 0.4 - b} for b in (0.07, 0.125, 0.0699)]
    found = predict(plant_and_recipe()[0], PredictRequest(glasses=glasses)).predictions
    broken = [[name for name in own.broken if name.startswith("boron")] for own in found]
    assert broken == [[], [], ["boron.minimum"]]
