"""Engine `mip`, and the check of models that are not smooth."""

import itertools
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bench.sites import posed
from bench.trees import EMBEDDED, embedding_error
from models import simulation
from models.rebuild import train_models
from tests.plants import AP107, HEEL, additions, changed, real_plant, site_with, solve, starter
from vitrify.analysis.case import Case
from vitrify.analysis.monte_carlo import simulate
from vitrify.analysis.verification import verify
from vitrify.engines.formulate import formulate
from vitrify.engines.mip import engine as mip
from vitrify.engines.mip.judging import Judge
from vitrify.engines.solution import Solution
from vitrify.errors import InvalidInputError
from vitrify.formulation.check import assess
from vitrify.formulation.request import OptimizeRequest, Options, VerifyRequest
from vitrify.learning.training import TrainingSettings
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.trees import Trees

SURROGATES = {
    "linear": {"family": "pqm", "products": []},
    "gbt": {"family": "gbt", "trees": 8, "learning_rate": 0.5, "bins": 64},
    "forest": {"family": "forest", "trees": 4},
    "linear_tree": {"family": "linear_tree", "least_leaf_rows": 40},
    "relu": {"family": "mlp", "activation": "relu", "layers": [4], "weight_decay": 1.0},
    "tanh": {"family": "mlp", "layers": [3]},
}
SODA = simulation.COMPONENTS.index("Na2O")


@cache
def trained(family, names=("k3_corrosion", "so3_tolerance")):
    glasses, values = simulation.draw_training_data(0, 400)
    settings = TrainingSettings(surrogate=SURROGATES[family], folds=2)
    return train_models(glasses, {name: values[name] for name in names}, settings)


def plane_models():
    return trained("linear", tuple(simulation.NOISE_SD))


@cache
def site_of(family, min_chance=0.95):
    return site_with(plane_models() | trained(family), min_chance=min_chance)


@cache
def answer(family, **options):
    return solve(site_of(family), AP107, "mip", **options)


def with_step(threshold, height):
    """The linear plant, but for a jump in PCT where soda passes `threshold`."""
    pct, size = plane_models()["pct"], len(simulation.COMPONENTS)
    stump = Trees(
        np.array([0]),
        np.array([[1, 2], [1, 1], [2, 2]]),
        np.array([SODA, 0, 0]),
        np.array([threshold, 0, 0]),
        np.array([0, 0, height], float),
    )
    predictor = replace(pct.predictor, mean=Piecewise.of(stump, size, -2))
    return site_with(plane_models() | {"pct": replace(pct, predictor=predictor)})


def corner_glasses(site, feed, doses_kg):
    _, charge, _ = posed(site, [feed])
    amounts_kg, used = charge.amounts_kg(np.array([doses_kg]))[0], np.flatnonzero(doses_kg)
    signs = np.array(list(itertools.product((-1, 1), repeat=len(used))))
    amounts_kg = np.tile(amounts_kg, (len(signs), 1))
    amounts_kg[:, used + 1] *= 1 + signs * site.dosing_tolerance[used]
    held_kg = amounts_kg @ charge.sources[0]
    return held_kg / held_kg.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("name", EMBEDDED)
def test_an_embedded_model_with_fixed_inputs_is_the_model(name):
    assert embedding_error(name, 2) < 1e-6


@pytest.mark.parametrize("family", ["gbt", "forest", "linear_tree", "relu"])
def test_a_recipe_is_near_its_bound_and_holds_at_every_corner(family):
    site, outcome = site_of(family), answer(family)
    assert outcome.status == "optimal" and not outcome.cut_short
    # The bound is loose by a part of what the limit on the chance costs.
    assert "min_chance" in outcome.limits
    assert 0 <= outcome.loading_bound / outcome.batch.waste_loading - 1 < 0.015
    glasses = corner_glasses(site, AP107, outcome.batch.additions_kg)
    corrosion = site.models["k3_corrosion"].model.predictor
    assert (
        corrosion.mean.predict(glasses) + corrosion.half_width(glasses, 0.9) <= np.log(0.04)
    ).all()


@pytest.mark.parametrize("family", ["gbt", "linear_tree"])
def test_with_intervals_alone_the_bound_is_within_one_percent(family):
    outcome = solve(site_of(family, 0), AP107, "mip")
    assert 0 <= outcome.loading_bound / outcome.batch.waste_loading - 1 < 0.01


@pytest.mark.parametrize("family", ["gbt", "linear_tree", "relu"])
def test_no_checked_recipe_nearby_beats_the_bound(family):
    site, outcome, random = site_of(family), answer(family), np.random.default_rng(0)
    _, charge, demands = posed(site, [AP107])
    charges, doses_kg = charge.take(np.zeros(300, int)), np.array(outcome.batch.additions_kg)
    best, passed = outcome.batch.waste_loading, 0
    for size in np.geomspace(1, 0.01, 15):
        tried = np.maximum(
            doses_kg + random.normal(0, size, (300, len(doses_kg))) * (doses_kg > 0), 0
        )
        found = assess(site, charges, tried, demands.level)
        loadings, passed = found.waste_loading * found.passes, passed + found.passes.sum()
        if loadings.max() > best:
            best, doses_kg = loadings.max(), tried[loadings.argmax()]
    assert passed > 20 and best <= outcome.loading_bound


def test_partitions_agree_with_big_m_and_an_answer_repeats():
    plain, other = answer("relu"), answer("relu", relu="partition")
    assert other.batch.waste_loading == pytest.approx(plain.batch.waste_loading, abs=1e-3)
    assert (
        solve(site_of("linear_tree"), AP107, "mip").batch.additions_kg
        == answer("linear_tree").batch.additions_kg
    )


def test_on_linear_models_it_brackets_sqp():
    site = site_with(plane_models())
    exact, smooth = solve(site, AP107, "mip"), solve(site, AP107).batch.waste_loading
    assert smooth - 5e-4 < exact.batch.waste_loading <= smooth + 5e-5 < exact.loading_bound


def test_a_recipe_keeps_a_dosing_error_away_from_a_harmful_split():
    site, feed = with_step(0.18, 10), changed(AP107, rsd=0.0)
    outcome = solve(site, feed, "mip")
    assert 0.1798 < corner_glasses(site, AP107, outcome.batch.additions_kg)[:, SODA].max() <= 0.18

    # The same doses fail if the split lies between the glass and its worst corner.
    closer = with_step(outcome.batch.glass[SODA] + 1e-4, 10)
    _, charge, demands = posed(closer, [feed])
    found = assess(closer, charge, np.array([outcome.batch.additions_kg]), demands.level)
    assert found.mean[0, 2] == -2 and not found.passes[0]


def test_a_recipe_keeps_an_error_of_analysis_away_from_a_large_jump():
    soda = solve(with_step(0.18, 10), AP107, "mip").batch.glass[SODA]
    assert 0.17 < soda < 0.18 - 1.645 * 0.03 * soda * (1 - soda)


def test_process_error_sees_a_step_that_has_no_trend():
    batch = answer("gbt").batch
    site = with_step(batch.glass[SODA] + 1e-3, 0.5)
    _, charge, demands = posed(site, [AP107])
    found = assess(site, charge, np.array([batch.additions_kg]), demands.level)
    assert found.process_sd[0, 2] == pytest.approx(0.5 / (2 * 1.645), rel=0.01)


@pytest.mark.parametrize("family", ["gbt", "relu"])
def test_process_error_agrees_with_drawn_batches(family):
    case = Case.of(site_of(family), OptimizeRequest(feed=AP107))
    spread = simulate(case, answer(family).batch, 2000).process_sd["k3_corrosion"]
    assert 0.75 < spread.first_order / spread.sampled < 1.6


@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 2000}, {"vessel_volume_l": 2500}])
def test_the_judge_sees_what_the_check_sees(size):
    site, feed = real_plant(), changed(AP107, traces={"Tc-99": 3e6}, **size)
    problem, charge, demands = posed(site, [feed], Options(heel=HEEL, added_kg={"silica": 30}))
    x = problem.scattered_starts(1)[0]
    expected = assess(site, charge, problem.doses_kg(x), demands.level).margins[0]
    np.testing.assert_allclose(Judge(problem)(x[0]).margins, expected, atol=1e-9)


def test_a_heel_a_detection_limit_and_a_capacity_are_met():
    site, heel = site_of("gbt"), HEEL.model_copy(update={"traces": {}})
    feed = changed(AP107, composition=AP107.composition | {"Li": 0.1}, below_detection=["Li"])
    outcome = solve(site, feed, "mip", heel=heel, vessel_capacity_l=1500)
    assert outcome.batch.waste_loading <= outcome.loading_bound
    for truth in (AP107, changed(feed, below_detection=())):
        made = VerifyRequest(feed=truth, heel=heel, additions_kg=additions(site, outcome))
        assert verify(site, made).acceptable
    tight = solve(site_of("linear"), feed, "mip", heel=heel, vessel_capacity_l=1100 + heel.volume_l)
    assert tight.status == "infeasible" and "vessel_capacity_l" in tight.limits


def test_discrete_choices_are_met():
    site, least = site_of("linear_tree", 0), {"zircon": 60}
    outcome = solve(site, AP107, "mip", max_chemicals=6, bag_kg={"silica": 25}, least_dose_kg=least)
    doses_kg = additions(site, outcome)
    assert np.count_nonzero(list(doses_kg.values())) <= 6 and doses_kg["silica"] % 25 == 0
    assert not 0 < doses_kg["zircon"] < 60
    assert 0.98 * outcome.loading_bound < outcome.batch.waste_loading


def test_the_least_cost_agrees_with_sqp():
    site = site_with(plane_models())
    prices = dict(zip(site.plant.chemicals, itertools.cycle((1, 3, 7))))
    asked = {"objective": "cost", "min_waste_loading": 0.2, "price_per_kg": prices}
    exact, smooth = (
        np.dot(solve(site, AP107, engine, **asked).batch.additions_kg, list(prices.values()))
        for engine in ("mip", "sqp")
    )
    assert exact == pytest.approx(smooth, rel=0.005)


def test_curved_models_are_solved_without_a_bound():
    exact, smooth = solve(starter(), AP107, "mip"), solve(starter(), AP107)
    assert exact.batch.waste_loading == pytest.approx(smooth.batch.waste_loading, abs=1e-3)
    mixed = solve(site_with(trained("gbt", ("so3_tolerance",))), AP107, "mip")
    assert mixed.status == "optimal" and mixed.loading_bound is None


def test_where_no_recipe_exists_it_names_the_limit():
    outcome = solve(with_step(0.0, 10), AP107, "mip")
    assert outcome.status == "infeasible" and "pct.maximum" in outcome.message


def test_with_no_time_it_says_so():
    problem, _, _ = posed(site_of("gbt"), [AP107])
    found = mip.solve(problem, Solution.failed(problem), time.monotonic())
    assert found.cut_short[0] and np.isnan(found.bound[0])


@pytest.mark.parametrize("engine", ["sqp", "gekko", "gekko-full"])
def test_smooth_engines_refuse_trees(engine):
    with pytest.raises(InvalidInputError, match=r"k3_corrosion.*`mip`"):
        formulate(site_of("gbt"), [AP107], Options(engine=engine), 10)


def test_a_smooth_network_gives_one_recipe_in_either_space():
    site = site_of("tanh")
    full, reduced = (solve(site, AP107, "gekko-full", space=s) for s in ("full", "reduced"))
    assert full.engine == reduced.engine == "gekko-full"
    assert full.batch.waste_loading == pytest.approx(reduced.batch.waste_loading, abs=1e-5)
