from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.sites import posed
from tests import plants
from tests.plants import AP107, additions, solve, starter
from vitrify.analysis.case import Case
from vitrify.analysis.explanation import explain
from vitrify.analysis.flexibility import FlexibilityRequest, flexibility
from vitrify.engines.checked import check
from vitrify.engines.formulate import formulate
from vitrify.engines.sqp import engine as sqp
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import OptimizeRequest, Options
from vitrify.usecases.tasks import solve_one

NAMES = list(starter().plant.chemicals)
SPARE = ("hematite", "rutile", "soda_ash", "lithium_carbonate", "zircon", "wollastonite")


def used(outcome):
    return {name: kg for name, kg in additions(starter(), outcome).items() if kg}


def loading(outcome):
    return outcome.batch.waste_loading if outcome.batch else 0


@pytest.mark.parametrize("feed", plants.feeds(2, 5))
def test_a_limit_on_chemicals_matches_trying_every_subset(feed):
    others = [name for name in NAMES if name not in SPARE]
    best = max(
        loading(solve(starter(), feed, unavailable=(*SPARE, *dropped)))
        for dropped in combinations(others, 2)
    )
    outcome = solve(starter(), feed, unavailable=SPARE, max_chemicals=6)
    assert len(used(outcome)) <= 6
    assert loading(outcome) == pytest.approx(best, abs=2e-4)
    assert "max_chemicals" in outcome.limits


def test_bags_match_trying_every_count():
    bags = {"silica": 100, "boric_acid": 60}
    best = max(
        loading(
            solve(
                starter(),
                AP107,
                added_kg={"silica": 100 * silica, "boric_acid": 60 * acid},
                unavailable=tuple(bags),
            )
        )
        for silica, acid in product(range(5), range(1, 5))
    )
    # Chemicals in the vessel have no dosing error, which is worth a little loading.
    assert best - 1e-3 < loading(solve(starter(), AP107, bag_kg=bags)) <= best + 1e-5


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.integers(6, 9),
    st.dictionaries(st.sampled_from(NAMES), st.sampled_from([2.5, 7.0005, 12.0]), max_size=5),
    st.dictionaries(st.sampled_from(NAMES), st.sampled_from([0.5, 2.0, 5.0]), max_size=3),
    st.sampled_from([{}, {"glass_mass_kg": 1000}, {"vessel_volume_l": 1500}]),
)
def test_every_recipe_makes_its_choices(most, least, bags, size):
    feed = plants.changed(AP107, **size)
    outcome = solve(starter(), feed, max_chemicals=most, least_dose_kg=least, bag_kg=bags)
    doses = used(outcome)
    assert len(doses) <= most
    assert all(kg >= least.get(name, 0) for name, kg in doses.items())
    assert all(doses.get(name, 0) % bag == 0 for name, bag in bags.items())
    assert loading(outcome) <= loading(solve(starter(), feed)) + 1e-4


@pytest.mark.parametrize("engine", ["gekko", "gekko-full"])
def test_gekko_solves_what_the_choices_leave(engine):
    options = {"max_chemicals": 6, "bag_kg": {"silica": 25}, "least_dose_kg": {"zincite": 21}}
    outcome = solve(starter(), AP107, engine, **options)
    assert outcome.engine == engine
    assert used(outcome) == pytest.approx(used(solve(starter(), AP107, **options)), abs=0.1)


def test_a_feed_in_a_batch_gets_the_recipe_that_it_gets_alone():
    feeds, options = plants.feeds(6, 8), {"max_chemicals": 6, "bag_kg": {"silica": 25}}
    together = formulate(starter(), feeds, Options(engine="sqp", **options), 60)
    alone = [solve(starter(), feed, **options) for feed in feeds]
    assert list(map(used, together)) == list(map(used, alone))


def test_the_check_refuses_an_engine_that_ignores_the_choices():
    options = Options(max_chemicals=7)
    problem, charge, demands = posed(starter(), [AP107], options)
    problem = replace(problem, discrete=None)
    for own, passes in ((demands, False), (demands._replace(discrete=None), True)):
        checked = check(problem, charge, own, sqp.solve(problem), lambda _, same: same)
        assert checked.passes[0] == passes


def test_a_request_may_lower_the_plants_hoppers_and_replace_its_bags():
    site = plants.site_with(chemical={"least_dose_kg": 10.0}, max_chemicals=7)
    assert len(used(solve(site, AP107))) <= 7
    assert min(used(solve(site, AP107)).values()) >= 10
    assert min(used(solve(site, AP107, least_dose_kg=dict.fromkeys(NAMES, 0))).values()) < 10
    assert len(used(solve(site, AP107, max_chemicals=6))) == 6
    with pytest.raises(InvalidInputError, match="max_chemicals: 8 is above the plant's 7"):
        solve(site, AP107, max_chemicals=8)


def test_chemicals_in_the_vessel_take_hoppers():
    outcome = solve(starter(), AP107, max_chemicals=7, added_kg={"rutile": 1, "silica": 50})
    assert len({*used(outcome), "rutile", "silica"}) == 7


def test_the_choice_in_the_way_is_named():
    request = OptimizeRequest(feed=AP107, max_chemicals=2, bag_kg={"soda_ash": 25})
    outcome = solve_one(starter(), request, 60)
    assert outcome.status == "infeasible"
    assert "max_chemicals" in outcome.limits
    assert "max_chemicals" in outcome.smallest_conflict
    assert "bags.soda_ash" not in (*outcome.limits, *outcome.smallest_conflict)


def test_a_choice_is_not_blamed_for_a_loading_that_is_out_of_reach_anyway():
    request = OptimizeRequest(feed=AP107, max_chemicals=6, min_waste_loading=0.5)
    outcome = solve_one(starter(), request, 60)
    assert "max_chemicals" not in (*outcome.limits, *outcome.smallest_conflict)
    reachable = loading(solve(starter(), AP107, max_chemicals=6))
    assert outcome.nearest_waste_loading == pytest.approx(reachable)


def test_the_explanation_prices_a_hopper():
    five, six, free = (loading(solve(starter(), AP107, max_chemicals=n)) for n in (5, 6, None))
    explanation = explain(Case.of(starter(), OptimizeRequest(feed=AP107, max_chemicals=5)))
    (price,) = [price for price in explanation.prices if price.limit == "max_chemicals"]
    assert explanation.waste_loading == pytest.approx(five, abs=1e-5)
    assert price.loading_per_unit == pytest.approx(six - five, abs=1e-5)
    assert price.gain_if_removed == pytest.approx(free - five, abs=1e-5)
    more = plants.changed(AP107, composition=AP107.composition | {"K": 1.01 * 0.1015})
    change = loading(solve(starter(), more, max_chemicals=5)) - five
    assert explanation.sensitivities["K"] == pytest.approx(change, abs=3e-6)


def test_the_flexibility_of_the_loading_keeps_to_the_hoppers():
    wanted = loading(solve(starter(), AP107, max_chemicals=5)) - 0.002
    case = Case.of(starter(), OptimizeRequest(feed=AP107, max_chemicals=5))
    question = FlexibilityRequest(deviations={"K": 1}, waste_loading=wanted)
    drift = flexibility(case, None, question).loading.worst_direction["K"]
    feed = plants.changed(AP107, composition=AP107.composition | {"K": (1 + drift) * 0.1015})
    assert loading(solve(starter(), feed, max_chemicals=5)) == pytest.approx(wanted, abs=1e-4)
    assert loading(solve(starter(), feed)) > wanted + 1e-3
