from functools import cache
from typing import get_args

import pytest
from pydantic import ValidationError

from models import simulation
from models.rebuild import train_models
from tests import plants
from tests.plants import AP107, solve, starter
from vitrify import extras
from vitrify.analysis.case import Case
from vitrify.analysis.explanation import explain
from vitrify.analysis.flexibility import FlexibilityRequest, flexibility
from vitrify.engines.catalogue import choose_engine
from vitrify.engines.evolutionary.evolution import advance
from vitrify.engines.evolutionary.fitness import Fitness
from vitrify.engines.formulate import formulate
from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.request import Algorithm, OptimizeRequest, Options
from vitrify.learning.training import TrainingSettings
from vitrify.surrogates.tree_learners import LinearTree
from vitrify.usecases.searching import Checkpoint, task_of
from vitrify.usecases.tasks import solve_one

ALGORITHMS = get_args(Algorithm)


@cache
def site_with_a_tree():
    glasses, values = simulation.draw_training_data(1)
    settings = TrainingSettings(surrogate=LinearTree(), folds=3)
    return plants.site_with(train_models(glasses, {"pct": values["pct"]}, settings))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_reaches_the_optimum_of_sqp(algorithm):
    outcome = solve(starter(), AP107, None, algorithm=algorithm.upper(), generations=20)
    assert outcome.engine == "evolutionary"
    best = solve(starter(), AP107).batch.waste_loading
    assert outcome.batch.waste_loading == pytest.approx(best, abs=5e-4)


def test_evolution_comes_near_the_optimum_with_no_polish():
    task = task_of(starter(), OptimizeRequest(feed=AP107, engine="evolutionary"))
    judged = Fitness(task).judge(advance(task, None, 300).champion)
    assert not judged.shortfalls.any()
    assert judged.merit[0] == pytest.approx(solve(starter(), AP107).batch.waste_loading, abs=2e-3)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_search_taken_up_from_its_checkpoint_ends_as_an_unbroken_one(algorithm):
    def task(seed=3):
        request = OptimizeRequest(feed=AP107, algorithm=algorithm, population=12, seed=seed)
        return task_of(starter(), request)

    stored = Checkpoint(7, advance(task(), None, 50)).to_bytes()
    model_set_id, state = Checkpoint.from_bytes(stored)
    resumed = advance(task(), state, 55)
    assert (model_set_id, resumed.generation) == (7, 55)
    assert (resumed.genes == advance(task(), None, 55).genes).all()
    assert (resumed.genes != advance(task(4), None, 55).genes).any()


def test_discrete_choices_and_stocks_hold():
    options = {"max_chemicals": 7, "bag_kg": {"silica": 25}, "stock_kg": {"tin_oxide": 10}}
    outcome = solve(starter(), AP107, "evolutionary", generations=60, **options)
    doses = plants.additions(starter(), outcome)
    assert sum(kg > 0 for kg in doses.values()) <= 7
    assert (doses["silica"] % 25, doses["tin_oxide"] <= 10) == (0, True)
    best = solve(starter(), AP107, **options).batch.waste_loading
    assert outcome.batch.waste_loading == pytest.approx(best, abs=2e-3)


def test_the_time_limit_is_flagged():
    options = Options(generations=100_000)
    (outcome,) = formulate(starter(), [AP107], options, 0.05)
    assert (outcome.status, outcome.cut_short) == ("optimal", True)


def test_models_that_are_not_smooth_get_a_recipe_and_the_analyses_that_fit():
    site, request = site_with_a_tree(), OptimizeRequest(feed=AP107, generations=100)
    batch = solve_one(site, request, 60).batch
    assert batch.waste_loading > 0.25
    assert all(own.minimum <= own.low < own.high <= own.maximum for own in batch.properties)
    found = flexibility(Case.of(site, request), batch, FlexibilityRequest(deviations={"Na": 1}))
    assert (found.loading, found.recipe.index > 0) == (None, True)
    with pytest.raises(ConflictError, match="needs smooth models"):
        explain(Case.of(site, request))


def test_the_engine_is_chosen_to_fit(monkeypatch):
    assert choose_engine(starter(), Options()) == "gekko"
    assert choose_engine(starter(), Options(), for_batch=True) == "sqp"
    assert choose_engine(starter(), Options(engine="Gekko-Full")) == "gekko-full"
    assert choose_engine(starter(), Options(space="full")) == "gekko-full"
    assert choose_engine(site_with_a_tree(), Options()) == "mip"
    with pytest.raises(InvalidInputError, match=r"engine: .* pct"):
        choose_engine(site_with_a_tree(), Options(engine="sqp"))

    monkeypatch.setattr(extras, "find_spec", {"pymoo": "there"}.get)
    assert choose_engine(site_with_a_tree(), Options()) == "evolutionary"
    with pytest.raises(InvalidInputError, match=r'pip install "\.\[mip\]"'):
        choose_engine(site_with_a_tree(), Options(engine="mip"))


def test_a_setting_of_another_engine_is_refused():
    with pytest.raises(ValidationError, match="seed is a setting of engine evolutionary, not sqp"):
        Options(engine="sqp", seed=0)
