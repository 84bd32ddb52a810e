import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from molmass import Formula

from tests import plants
from tests.plants import AP107, HEEL, changed, solve
from vitrify.formulation.recipe import describe_recipe

quick = settings(max_examples=15, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)
TECHNETIUM = {"traces": {"Tc-99": 3e6}}


def _oxide_kg(chemical_kg, formula, oxide, moles):
    return chemical_kg * moles * Formula(oxide).mass / Formula(formula).mass


@quick
@given(
    seed=seeds,
    heel_kg=st.floats(1, 300),
    size=st.sampled_from(["volume_l", "glass_mass_kg", "vessel_volume_l"]),
)
def test_mass_is_conserved(seed, heel_kg, size):
    """Sodium, boron and technetium, followed by hand from the feed into the glass."""
    site, (feed,) = plants.real_plant(), plants.feeds(1, seed, **{size: 1500}, **TECHNETIUM)
    heel = HEEL.model_copy(update={"oxide_mass_kg": heel_kg})
    recipe = describe_recipe(site, solve(site, feed, heel=heel, added_kg={"boric_acid": 10}))
    kg = dict.fromkeys(site.plant.chemicals, 0) | {a.chemical: a.mass_kg for a in recipe.additions}
    whole = sum(heel.composition.values())
    litres, mass_kg = recipe.feed_volume_l, recipe.glass_mass_kg

    soda = litres * feed.composition["Na"] / 2 * Formula("Na2O").mass / 1000
    soda += (
        _oxide_kg(kg["soda_ash"], "Na2CO3", "Na2O", 1) + heel_kg * heel.composition["Na2O"] / whole
    )
    boria = litres * feed.composition["B"] / 2 * Formula("B2O3").mass / 1000
    boria += (
        _oxide_kg(kg["boric_acid"] + 10, "H3BO3", "B2O3", 0.5)
        + heel_kg * heel.composition["B2O3"] / whole
    )
    assert recipe.glass["Na2O"] * mass_kg == pytest.approx(0.99 * soda)
    assert recipe.glass["B2O3"] * mass_kg == pytest.approx(0.98 * boria)
    assert recipe.traces["Tc-99"].per_kg * mass_kg == pytest.approx(
        0.35 * (3e6 * litres + 1e5 * heel_kg)
    )
    assert sum(recipe.glass.values()) == pytest.approx(1, abs=1e-12)
    assert recipe.batched_glass["Na2O"] / recipe.batched_glass["B2O3"] == pytest.approx(
        soda / boria
    )

    solids_l = (
        sum(mass / site.plant.chemicals[name].density_kg_per_l for name, mass in kg.items())
        + 10 / 1.44
    )
    filled_l = heel.volume_l + litres + recipe.water_l + recipe.sucrose_kg / 1.587 + solids_l
    assert {"volume_l": litres, "glass_mass_kg": mass_kg, "vessel_volume_l": filled_l}[
        size
    ] == pytest.approx(1500)
    assert recipe.basis == size


@quick
@given(seed=seeds, scale=st.floats(1, 1000))
def test_units_and_batch_size_change_nothing(seed, scale):
    site, (feed,) = plants.starter(), plants.feeds(1, seed)
    first = solve(site, feed).batch
    weight = {name: Formula("C" if name == "TOC" else name).mass for name in feed.composition}
    milligrams = {name: 1000 * moles * weight[name] for name, moles in feed.composition.items()}
    for same in (
        changed(feed, unit="mg/L", composition=milligrams, volume_l=1000 * scale),
        changed(feed, oxide_mass_kg=first.feed_oxide_kg * scale),
        changed(feed, glass_mass_kg=first.glass_mass_kg * scale),
    ):
        batch = solve(site, same).batch
        assert batch.waste_loading == pytest.approx(first.waste_loading, abs=2e-5)
        np.testing.assert_allclose(
            np.divide(batch.additions_kg, scale), first.additions_kg, atol=0.1
        )


def test_water_and_sucrose():
    batch = solve(plants.real_plant(), changed(AP107, **TECHNETIUM)).batch
    assert batch.water_l == pytest.approx(1000 * (5.392 / 5 - 1))
    carbon_mol = 1000 * (0.75 * (1.921 + 0.999) - 0.1432)
    assert batch.sucrose_kg == pytest.approx(
        carbon_mol / 12 * Formula("C12H22O11").mass / 1000, rel=1e-4
    )


@pytest.mark.parametrize(("basis", "judged"), [("retained", 1), ("batched", 1 / 0.5)])
def test_a_limit_applies_before_or_after_the_melter(basis, judged):
    rules = {"chloride": {"weights": {"Cl": 1}, "maximum": 0.001, "basis": basis}}
    site = plants.site_with(retention={"Cl": 0.5}, rules=rules, chemical={"dosing_tolerance": 0})
    recipe = describe_recipe(site, solve(site, changed(AP107, rsd=0.0)))
    assert "chloride.maximum" in recipe.binding
    assert recipe.glass["Cl"] * judged == pytest.approx(0.001, rel=1e-3)


def test_a_trace_limit_holds_the_loading_back():
    site = plants.real_plant()
    recipe = describe_recipe(site, solve(site, changed(AP107, traces={"tc-99": 9e6})))
    assert "Tc-99.maximum" in recipe.binding
    assert 1.3e6 < recipe.traces["Tc-99"].per_kg < 2e6 / (1 + 1.6 * np.hypot(0.1, 0.2))


@pytest.mark.parametrize("engine", ["sqp", "gekko"])
def test_stock_limits_hold_even_for_the_top_of_the_dosing_interval(engine):
    outcome = solve(plants.starter(), AP107, engine, stock_kg={"Silica": 120})
    assert "stock.silica" in outcome.limits
    assert 119.99 < plants.additions(plants.starter(), outcome)["silica"] * 1.005 <= 120


@pytest.mark.parametrize(
    ("feed", "options", "field", "cause"),
    [
        ({}, {}, "feed.traces", "required"),
        ({"traces": {"Tc-99": 1, "Cs-137": 1}}, {}, "feed.traces.Cs-137", "follows Tc-99"),
        (TECHNETIUM | {"glass_mass_kg": 100}, {"heel": HEEL}, "feed.glass_mass_kg", "already make"),
        (
            TECHNETIUM | {"vessel_volume_l": 150},
            {"heel": HEEL},
            "feed.vessel_volume_l",
            "already take 200",
        ),
        (
            TECHNETIUM | {"vessel_volume_l": 900},
            {"heel": HEEL.model_copy(update={"volume_l": None})},
            "heel.volume_l",
            "needed",
        ),
    ],
)
def test_a_batch_that_cannot_be_balanced_is_invalid(feed, options, field, cause):
    outcome = solve(plants.real_plant(), changed(AP107, **feed), **options)
    assert (outcome.status, outcome.field) == ("invalid", field)
    assert cause in outcome.message
