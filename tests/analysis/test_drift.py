"""Monte Carlo and flexibility."""

from itertools import product

import numpy as np
import pytest

from tests import plants
from tests.plants import AP107, HEEL, changed, solve
from vitrify.analysis.case import Case
from vitrify.analysis.drift_bound import holds_throughout
from vitrify.analysis.flexibility import FlexibilityRequest, flexibility
from vitrify.analysis.monte_carlo import simulate
from vitrify.errors import InvalidInputError
from vitrify.formulation.check import assess
from vitrify.formulation.request import OptimizeRequest

MAIN = changed(
    AP107, composition={name: AP107.composition[name] for name in ("Na", "Al", "K", "SO4", "Cl")}
)


def _flexibility(site, feed, **question):
    case, batch = Case.of(site, OptimizeRequest(feed=feed)), solve(site, feed).batch
    return flexibility(case, batch, FlexibilityRequest(**question)), batch


def _corners(feed, drift):
    for signs in product((-1, 1), repeat=len(feed.composition)):
        factors = 1 + drift * np.array(signs)
        yield {
            name: amount * factor
            for (name, amount), factor in zip(
                feed.composition.items(), factors.tolist(), strict=True
            )
        }


@pytest.mark.parametrize(("make", "heel"), [(plants.starter, None), (plants.real_plant, HEEL)])
def test_first_order_margins_agree_with_sampling(make, heel):
    site = make()
    for feed in site.plant.reference_feeds:
        batch = solve(site, feed, heel=heel).batch
        found = simulate(Case.of(site, OptimizeRequest(feed=feed, heel=heel)), batch, 10_000)
        for spread in (found.waste_loading_sd, *found.process_sd.values()):
            assert spread.first_order == pytest.approx(spread.sampled, rel=0.1)
        # A two-sided 90% interval leaves 5% beyond a limit that binds.
        assert 0.94 < min(found.limits_held.values()) < 0.97


def test_the_recipes_index_against_every_corner():
    site = plants.starter()
    found, batch = _flexibility(site, MAIN)

    def all_pass(drift):
        cases = (
            Case.of(site, OptimizeRequest(feed=changed(MAIN, composition=corner, rsd=0.0)))
            for corner in _corners(MAIN, drift)
        )
        return all(
            assess(site, case.charge, np.array([batch.additions_kg]), case.demands.level).passes
            for case in cases
        )

    assert found.recipe.proven
    assert all_pass(0.99 * found.recipe.index)
    assert not all_pass(1.01 * found.recipe.index)
    case = Case.of(site, OptimizeRequest(feed=MAIN))
    assert not holds_throughout(
        case, np.array(batch.additions_kg), np.full(5, 1.01 * found.recipe.index)
    )


def test_the_loadings_index_against_every_corner():
    site = plants.starter()
    found = _flexibility(site, MAIN, waste_loading=0.265)[0].loading

    def lowest(drift):
        return min(
            solve(site, changed(MAIN, composition=corner)).batch.waste_loading
            for corner in _corners(MAIN, drift)
        )

    assert not found.proven
    assert lowest(0.98 * found.index) > 0.265 > lowest(1.02 * found.index)
    assert found.worst_direction["SO4"] == found.index


def test_deviations_scale_the_index_and_choose_the_analytes():
    site = plants.starter()
    one, three = (_flexibility(site, MAIN, deviations={"na": size})[0] for size in (0.01, 0.03))
    assert one.recipe.index == pytest.approx(3 * three.recipe.index, rel=0.01)
    assert list(one.recipe.worst_direction) == ["Na"]
    assert _flexibility(site, MAIN, waste_loading=0.5)[0].loading.index == 0
    assert _flexibility(site, MAIN, deviations={"K": 0.1})[0].loading.at_least
    with pytest.raises(InvalidInputError, match="only these reach the glass"):
        _flexibility(site, MAIN, deviations={"NO3": 0.1})


def test_nothing_is_called_proven_beyond_the_bounds_reach():
    site = plants.real_plant()
    found = _flexibility(
        site, site.plant.reference_feeds[0], deviations={"Na": 1, "Tc-99": 1}, waste_loading=0.5
    )[0]
    assert found.recipe.index > 0
    assert not found.recipe.proven


def test_past_the_time_limit_only_the_flexibility_of_the_recipe_is_given():
    site = plants.starter()
    case, batch = Case.of(site, OptimizeRequest(feed=MAIN)), solve(site, MAIN).batch
    in_time, late = (flexibility(case, batch, FlexibilityRequest(), end) for end in (np.inf, 0))
    assert in_time.loading is not None
    assert (late.recipe, late.loading) == (in_time.recipe, None)
