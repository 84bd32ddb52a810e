import tempfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from bench.sites import posed
from models import rebuild, simulation
from tests import plants
from tests.plants import AP107, HEEL, additions, changed, solve
from vitrify.analysis.case import Case
from vitrify.engines.formulate import formulate
from vitrify.engines.gekko import engine as gekko
from vitrify.engines.gekko.solver import SolverError
from vitrify.engines.solution import Solution
from vitrify.engines.sqp import engine as sqp
from vitrify.engines.sqp.care import BRISK, THOROUGH
from vitrify.engines.sqp.descent import descend
from vitrify.engines.sqp.starts import atlas_of
from vitrify.engines.sqp.step import Stepper
from vitrify.errors import InvalidInputError
from vitrify.formulation.check import assess
from vitrify.formulation.demands import Demands
from vitrify.formulation.posing import pose
from vitrify.formulation.request import OptimizeRequest, Options
from vitrify.formulation.vessel import Vessel
from vitrify.learning.training import TrainingSettings


def test_scipy_finds_nothing_better_nearby():
    """SciPy sees only masses and the check's margins, and takes its own finite differences."""
    site = plants.site_with(chemical={"resolution_kg": 0})
    for feed in plants.feeds(3, seed=11):
        case, ours = Case.of(site, OptimizeRequest(feed=feed)), solve(site, feed).batch

        def judged(hundreds_kg, case=case):
            return assess(site, case.charge, 100 * hundreds_kg[None], case.demands.level)

        theirs = minimize(
            lambda kg: -10 * judged(kg).waste_loading[0],
            np.array(ours.additions_kg) / 80 + 0.02,
            method="SLSQP",
            bounds=[(0, None)] * 14,
            constraints={"type": "ineq", "fun": lambda kg: judged(kg).margins[0]},
        )
        assert -theirs.fun / 10 == pytest.approx(ours.waste_loading, abs=2e-4)


def test_three_starts_find_the_best_of_twenty_on_99_percent_of_feeds():
    site, feeds = plants.starter(), plants.feeds(200, seed=11)
    vessel = Vessel.of(site, Options())
    charge = vessel.charge(feeds, [vessel.read(feed) for feed in feeds])
    problem = pose(site, charge, Demands.of(site, Options()))
    best = problem.loading(descend(problem, problem.scattered_starts(20, seed=1)).x)
    assert np.mean(best - problem.loading(sqp.solve(problem).x) < 5e-4) >= 0.99


def test_recipes_truly_meet_the_limits():
    outcomes = formulate(plants.starter(), plants.feeds(200, seed=12), Options(engine="sqp"), 60)
    glasses = np.array([outcome.batch.glass for outcome in outcomes])
    assert simulation.meets_every_limit(glasses).all()
    assert ((glasses >= simulation.LOWEST) & (glasses <= simulation.HIGHEST)).all()
    assert np.mean([outcome.batch.waste_loading for outcome in outcomes]) > 0.265


@pytest.mark.parametrize("engine", ["gekko", "gekko-full"])
@pytest.mark.parametrize("make", [plants.starter, plants.real_plant])
def test_gekko_gives_the_same_recipe_and_leaves_no_folder(engine, make, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    site = make()
    options = {"heel": HEEL} if site.plant.traces else {}
    for feed in site.plant.reference_feeds[:3]:
        own, direct = solve(site, feed, engine, **options), solve(site, feed, **options)
        assert own.engine == engine
        assert abs(own.engine_gap) < 1e-5
        np.testing.assert_allclose(own.batch.additions_kg, direct.batch.additions_kg, atol=0.1)
    assert not list(tmp_path.iterdir())


def test_gekko_finds_the_optimum_with_no_start_from_sqp():
    case = Case.of(plants.starter(), OptimizeRequest(feed=AP107))
    alone = gekko.solve(case.problem, Solution.failed(case.problem), np.inf)
    assert case.problem.loading(alone.x) == pytest.approx(
        case.problem.loading(case.solution.x), abs=1e-4
    )


def test_apopt_serves_where_there_is_no_ipopt(monkeypatch):
    monkeypatch.setattr(gekko, "probe_solver", lambda _: "APOPT")
    outcome = solve(plants.starter(), AP107, "gekko")
    assert (outcome.engine, abs(outcome.engine_gap) < 1e-5) == ("gekko", True)


def test_when_gekko_fails_the_other_recipe_is_given_under_its_true_name(monkeypatch):
    def broken(*_):
        raise SolverError("crashed")

    monkeypatch.setattr(gekko, "minimise", broken)
    outcome = solve(plants.starter(), AP107, "gekko")
    assert (outcome.engine, outcome.solver, outcome.cut_short) == ("sqp", None, False)
    assert outcome.batch == solve(plants.starter(), AP107).batch


def test_a_time_limit_that_stops_gekko_is_flagged():
    (outcome,) = formulate(plants.starter(), [AP107], Options(), 1e-9)
    assert (outcome.status, outcome.engine, outcome.cut_short) == ("optimal", "sqp", True)


def test_a_lower_answer_from_gekko_is_not_used(monkeypatch):
    def timid(problem, guess, **_):
        return sqp.solve(replace(problem, slack=problem.slack - 0.1 * np.array(problem.give)))

    monkeypatch.setattr(gekko, "solve", timid)
    outcome = solve(plants.starter(), AP107, "gekko")
    assert (outcome.engine, outcome.engine_gap < -1e-4) == ("sqp", True)


def test_no_recipe_leaves_without_passing_the_check(monkeypatch):
    honest = Stepper.step

    def too_bold(stepper, problem, *rest):
        return honest(stepper, replace(problem, slack=np.full_like(problem.slack, 0.02)), *rest)

    atlas_of(plants.starter())  # other tests share it
    monkeypatch.setattr(Stepper, "step", too_bold)
    outcome = solve(plants.starter(), AP107)
    assert (outcome.status, outcome.batch) == ("failed", None)


def test_a_feed_gets_the_same_recipe_alone_and_in_any_company():
    site, feeds = plants.starter(), plants.feeds(150, seed=13)
    order = np.random.default_rng(0).permutation(150)
    together = formulate(site, feeds, Options(engine="sqp"), 60)
    shuffled = formulate(plants.site_with(), [feeds[i] for i in order], Options(engine="sqp"), 60)
    for row, other in zip(order, shuffled, strict=True):
        for same in (other, solve(site, feeds[row])):
            np.testing.assert_allclose(
                same.batch.additions_kg, together[row].batch.additions_kg, atol=1.1e-3
            )


def test_ties_are_broken_the_same_way_from_any_start():
    """Chlorine alone limits this feed, so that many recipes reach the same loading."""
    feed = changed(AP107, composition=AP107.composition | {"Cl": 0.6})
    with_atlas, without = (
        solve(site, feed, "gekko")
        for site in (plants.starter(), plants.site_with(reference_feeds=[]))
    )
    assert "range.Cl.maximum" in with_atlas.limits
    np.testing.assert_allclose(
        with_atlas.batch.additions_kg, without.batch.additions_kg, rtol=2e-3, atol=0.05
    )


def test_options_only_ever_cost_loading():
    site = plants.starter()
    plain = solve(site, AP107).batch.waste_loading
    assert solve(site, AP107, confidence=0.99).batch.waste_loading < plain - 0.005
    without = solve(site, AP107, "gekko", unavailable=["Tin_Oxide", "olivine"])
    assert additions(site, without)["tin_oxide"] == additions(site, without)["olivine"] == 0
    assert without.batch.waste_loading < plain
    assert solve(site, changed(AP107, rsd=0.0)).batch.waste_loading > plain + 0.002
    assert solve(site, AP107, min_waste_loading=plain - 1e-4).batch.waste_loading == plain


@pytest.mark.parametrize("engine", ["sqp", "gekko"])
def test_with_no_recipe_the_limits_in_the_way_are_named(engine):
    site = plants.starter()
    greedy = solve(site, AP107, engine, min_waste_loading=0.4)
    assert (greedy.status, greedy.batch) == ("infeasible", None)
    assert {"min_waste_loading", "conductivity.maximum"} <= set(greedy.limits)
    assert greedy.nearest_waste_loading == solve(site, AP107).batch.waste_loading
    no_zinc = solve(site, AP107, engine, unavailable=["zincite"])
    assert (no_zinc.limits, no_zinc.nearest_waste_loading) == (("range.ZnO.minimum",), None)
    assert "without zincite" in no_zinc.message


def test_a_batch_too_small_to_weigh_says_so():
    outcome = solve(plants.starter(), changed(AP107, glass_mass_kg=0.003))
    assert outcome.status == "infeasible"
    assert "scale" in outcome.message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"confidence": 0.8}, "below the plant's"),
        ({"confidence": 0.9999}, "at most"),
        ({"unavailable": ["sand"]}, "unknown chemical sand"),
    ],
)
def test_options_that_the_plant_cannot_take_are_refused(options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        solve(plants.starter(), AP107, **options)


@pytest.mark.parametrize("family", ["mlp", "gpr"])
def test_models_with_many_local_optima_get_a_thorough_search(family):
    """Against single searches from random starts, none of which is given up early."""
    settings = TrainingSettings(surrogate={"family": family}, folds=2)
    models = rebuild.train_models(*simulation.draw_training_data(8, 120), settings)
    problem = posed(plants.site_with(models), plants.feeds(60, 3))[0]
    best = np.zeros(len(problem))
    for seed in range(8):
        found = sqp.descend(problem, problem.scattered_starts(2, seed)[:, 1:])
        best = np.maximum(best, np.where(found.is_feasible, problem.loading(found.x), 0))
    assert atlas_of(problem.site).care == THOROUGH
    assert np.count_nonzero(best - problem.loading(sqp.solve(problem).x) > 5e-4) <= 1


def test_the_starter_has_shown_that_a_brisk_search_will_do():
    assert atlas_of(plants.starter()).care == BRISK
