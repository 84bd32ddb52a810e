"""At the edges of size and of plants, an answer is right or a refusal, and never a failure."""

import numpy as np
import pytest

from tests import plants
from tests.plants import AP107, HEEL, changed, solve
from vitrify.analysis.verification import verify
from vitrify.formulation.request import OptimizeRequest, VerifyRequest
from vitrify.usecases.tasks import solve_one

SIZES = ["volume_l", "oxide_mass_kg", "glass_mass_kg", "vessel_volume_l"]


def _heel(**changes):
    return HEEL.model_copy(update={"traces": {}} | changes)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("count", [4, pytest.param(13, marks=pytest.mark.slow)])
def test_a_tiny_batch_is_refused_by_its_size(size, count):
    outcomes = [
        solve(plants.starter(), changed(AP107, **{size: amount}))
        for amount in np.logspace(-6, 0, count).tolist()
    ]
    assert (outcomes[0].status, outcomes[0].field) == ("invalid", f"feed.{size}")
    assert outcomes[-1].status == "optimal"
    assert "failed" not in {outcome.status for outcome in outcomes}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("filler", ["heel", "silica"])
def test_a_vessel_that_leaves_no_room_for_the_feed(size, filler):
    outcomes = []
    for left in np.logspace(-6, -2, 9).tolist():
        kg = 1000 / left if size in SIZES[:2] else 1000 * (1 - left)
        options = {"heel": _heel(oxide_mass_kg=kg, volume_l=kg)}
        if filler == "silica":
            options = {"added_kg": {"silica": kg * (2.65 if size == "vessel_volume_l" else 1)}}
        outcomes.append(solve(plants.starter(), changed(AP107, **{size: 1000}), **options))
    assert (outcomes[0].status, outcomes[0].field) == ("invalid", f"feed.{size}")
    assert {outcome.status for outcome in outcomes} == {"invalid", "infeasible"}


@pytest.mark.parametrize("oxide_mass_kg", [0, 1e-320])
def test_a_heel_of_rinse_water_takes_its_room(oxide_mass_kg):
    site, heel = plants.starter(), _heel(oxide_mass_kg=oxide_mass_kg, volume_l=400)
    rinsed = solve(site, changed(AP107, vessel_volume_l=1000), heel=heel).batch
    densities = [chemical.density_kg_per_l for chemical in site.plant.chemicals.values()]
    solids_l = np.divide(rinsed.additions_kg, densities).sum()
    assert rinsed.feed_volume_l + solids_l == pytest.approx(600)


def test_a_trace_far_past_its_limit():
    site = plants.real_plant()
    amounts = [*np.logspace(8, 12, 9).tolist(), 1e30]
    in_feed = [solve(site, changed(AP107, traces={"Tc-99": bq})) for bq in amounts]
    feed = site.plant.reference_feeds[0]
    in_heel = [solve(site, feed, heel=_heel(traces={"Tc-99": bq})) for bq in amounts[:5]]
    assert "Tc-99.maximum" in in_feed[0].limits
    assert in_feed[-1].field == "feed.traces.Tc-99"
    assert {outcome.status for outcome in in_feed + in_heel} <= {"invalid", "infeasible", "optimal"}


def test_limits_very_far_off_still_give_a_conflict():
    feed = changed(AP107, glass_mass_kg=370, rsd=0.3, traces={"Tc-99": 1e9})
    request = OptimizeRequest(feed=feed, engine="sqp", heel=_heel(traces={"Tc-99": 2e9}))
    outcome = solve_one(plants.real_plant(), request, 30)
    assert outcome.status == "infeasible"
    assert "Tc-99.maximum" in outcome.limits
    assert outcome.smallest_conflict == ("Tc-99.maximum",)


def test_a_moving_minimum_of_zero_on_a_log_scale_costs_nothing():
    properties = plants.starter().plant.model_dump()["properties"]
    properties["pct"]["minimum"] = {"weights": {"Li2O": 10}}
    moving = solve(plants.site_with(properties=properties, reference_feeds=[]), AP107)
    plain = solve(plants.starter(), AP107)
    assert moving.batch.waste_loading == pytest.approx(plain.batch.waste_loading, abs=5e-4)


def test_sampling_a_transfer_that_may_be_nothing():
    feed = changed(AP107, volume_rsd=1)
    request = VerifyRequest(feed=feed, additions_kg={}, monte_carlo_samples=100)
    spread = verify(plants.starter(), request).monte_carlo.waste_loading_sd
    assert spread.sampled == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("readable", [[], [AP107]])
def test_an_unreadable_reference_feed_is_no_fault_of_other_feeds(readable):
    site = plants.site_with(reference_feeds=[changed(AP107, composition={"Na": 500}), *readable])
    expected = solve(plants.starter(), AP107).batch.waste_loading
    assert solve(site, AP107).batch.waste_loading == pytest.approx(expected, abs=5e-4)
