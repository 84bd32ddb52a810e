from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from bench.sites import posed
from tests import plants
from tests.plants import AP107, solve, starter
from vitrify.errors import InvalidInputError
from vitrify.formulation.check import assess

PRICES = np.array([chemical.price_per_kg for chemical in starter().plant.chemicals.values()])


@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 1000}])
def test_another_solver_finds_nothing_cheaper_by_the_check_alone(size):
    feed = plants.changed(AP107, **size)
    batch = solve(starter(), feed, "gekko", objective="cost", min_waste_loading=0.25).batch
    assert batch.waste_loading >= 0.25
    assert batch.cost == pytest.approx(PRICES @ batch.additions_kg)
    _, charge, demands = posed(starter(), [feed])

    def margins(doses):
        found = assess(starter(), charge, 100 * doses[None], demands.level)
        return np.append(found.margins[0], found.waste_loading - 0.25)

    peer = minimize(
        lambda doses: PRICES @ doses,
        np.array(solve(starter(), feed).batch.additions_kg) / 100,
        method="SLSQP",
        bounds=[(0, None)] * len(PRICES),
        constraints={"type": "ineq", "fun": margins},
    )
    assert margins(peer.x).min() > -1e-5
    assert batch.cost < 100 * peer.fun * 1.005


def test_a_loading_out_of_reach_says_what_can_be_reached():
    outcome = solve(starter(), AP107, objective="cost", min_waste_loading=0.4)
    assert outcome.status == "infeasible"
    assert outcome.nearest_waste_loading == solve(starter(), AP107).batch.waste_loading


def test_costs_need_prices():
    site = plants.site_with(chemical={"price_per_kg": None})
    assert solve(site, AP107).batch.cost is None
    with pytest.raises(InvalidInputError, match=r"price_per_kg: .* kyanite, wollastonite"):
        solve(site, AP107, objective="cost", price_per_kg={"boric_acid": 1})


def test_a_margin_is_room_inside_every_property_limit():
    batch = solve(starter(), AP107, margin_sd=1).batch
    _, charge, demands = posed(starter(), [AP107])
    found = assess(starter(), charge, np.array([batch.additions_kg]), demands.level)
    room = found.margins[0, : len(starter().typical_sd)] / starter().typical_sd
    assert 1 <= room.min() < 1.01


@pytest.mark.parametrize(("against", "worse"), [("cost", "cost"), ("margin", "margin_sd")])
def test_a_front_ends_at_the_highest_loading_and_each_point_can_be_had(
    own_client, feed, against, worse
):
    asked = {"feed": feed, "max_chemicals": 8}
    front = own_client.post("/v1/trade-offs", json=asked | {"against": against, "points": 5}).json()
    points, sign = front["points"], 1 if against == "cost" else -1
    assert (len(points), front["complete"], front["simulated"]) == (5, True, True)
    for lower, higher in pairwise(points):
        assert lower["waste_loading"] < higher["waste_loading"]
        assert sign * lower[worse] < sign * higher[worse]
    highest = own_client.post("/v1/optimize", json=asked).json()
    assert points[-1]["waste_loading"] == pytest.approx(highest["waste_loading"], abs=1e-4)
    assert (highest["optimum"], highest["loading_bound"]) == ("best found", None)
    again = own_client.post("/v1/optimize", json=asked | points[2]["options"]).json()
    assert again["additions"] == points[2]["recipe"]["additions"]


def test_a_feed_with_no_recipe_has_a_conflict_and_no_front(own_client, feed):
    asked = {"feed": feed, "against": "cost", "unavailable": ["boric_acid"]}
    front = own_client.post("/v1/trade-offs", json=asked).json()
    assert front["points"] == []
    assert "range.B2O3.minimum" in front["conflict"]["conflict"]
