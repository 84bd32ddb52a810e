"""The engines' margins against finite differences, and against the independent check."""

import numpy as np
import pytest

from tests import plants
from vitrify.analysis.case import Case
from vitrify.formulation.check import assess
from vitrify.formulation.margins import linear_margins, property_curvature, property_margins
from vitrify.formulation.request import OptimizeRequest

EXACT_DOSES = {"dosing_tolerance": 0, "resolution_kg": 0}


def _case(site, **size):
    feed = plants.changed(site.plant.reference_feeds[0], **size)
    heel = plants.HEEL if site.plant.traces else None
    return Case.of(site, OptimizeRequest(feed=feed, heel=heel, added_kg={"silica": 30}))


def _margins(problem, x):
    parts = property_margins(problem, x), linear_margins(problem, x)
    return np.hstack([part.value for part in parts]), np.hstack([part.jacobian for part in parts])


def _without_dosing(site):
    return plants.site_with(**site.plant.model_dump() | {"chemical": EXACT_DOSES})


@pytest.mark.parametrize("make", [plants.starter, plants.real_plant])
@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 900}, {"vessel_volume_l": 1700}])
def test_jacobians_match_finite_differences(make, size):
    case = _case(_without_dosing(make()), **size)
    x, count = case.solution.x + 1e-3, case.solution.x.size
    many = case.problem.take(np.zeros(count, int))
    ahead, behind = (_margins(many, x + way * 1e-6 * np.eye(count))[0] for way in (1, -1))
    # The curvature of a limit that moves with the batched glass is left out of the Jacobian.
    np.testing.assert_allclose(
        _margins(case.problem, x)[1][0], (ahead - behind).T / 2e-6, rtol=1e-4, atol=5e-3
    )


def test_curvature_matches_finite_differences():
    case = _case(plants.site_with(chemical=EXACT_DOSES), rsd=0.0)
    x, weights = case.solution.x, np.arange(1.0, 8)[None]
    many = case.problem.take(np.zeros(x.size, int))
    ahead, behind = (
        property_margins(many, x + way * 1e-6 * np.eye(x.size)).jacobian for way in (1, -1)
    )
    curvature = property_curvature(case.problem, property_margins(case.problem, x), weights)
    np.testing.assert_allclose(
        curvature[0], -weights[0] @ (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-3
    )


@pytest.mark.parametrize("make", [plants.starter, plants.real_plant])
@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 900}, {"vessel_volume_l": 1700}])
def test_the_check_and_the_engines_see_the_same_margins(make, size):
    case = _case(make(), **size)
    x = case.solution.x
    checked = assess(case.site, case.charge, case.problem.doses_kg(x), case.demands.level)
    own = _margins(case.problem, x)[0][:, : checked.margins.shape[1]]
    np.testing.assert_allclose(checked.margins, own, atol=6e-4, rtol=0.01)
    assert checked.waste_loading == pytest.approx(case.problem.loading(x), abs=1e-5)
