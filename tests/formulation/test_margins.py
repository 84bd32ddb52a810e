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


def _units(site, count):
    """The chance's margin is in log-odds, about ten to a standard deviation of a property."""
    return np.where(np.arange(count) == site.chance_row, site.give[site.chance_row], 1)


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
    unit = _units(case.site, ahead.shape[1])[:, None]
    np.testing.assert_allclose(
        _margins(case.problem, x)[1][0] / unit,
        (ahead - behind).T / 2e-6 / unit,
        rtol=1e-4,
        atol=5e-3,
    )


def test_curvature_matches_finite_differences():
    case = _case(plants.site_with(chemical=EXACT_DOSES), rsd=0.0)
    x, weights = case.solution.x, np.append(np.arange(1.0, 9), 0)[None]
    many = case.problem.take(np.zeros(x.size, int))
    ahead, behind = (
        property_margins(many, x + way * 1e-6 * np.eye(x.size)).jacobian for way in (1, -1)
    )
    curvature = property_curvature(case.problem, property_margins(case.problem, x), weights)
    np.testing.assert_allclose(
        curvature[0], -weights[0] @ (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-3
    )


def test_the_curvature_of_the_chance_is_near_its_finite_differences():
    case = _case(plants.site_with(chemical=EXACT_DOSES), rsd=0.0)
    x, many = case.solution.x, case.problem.take(np.zeros(case.solution.x.size, int))
    ahead, behind = (
        property_margins(many, x + way * 1e-6 * np.eye(x.size)).jacobian[:, -1] for way in (1, -1)
    )
    margins, exact = property_margins(case.problem, x), (behind - ahead) / 2e-6
    curvature = property_curvature(case.problem, margins, np.eye(margins.value.size)[-1:])
    assert np.linalg.norm(curvature[0] - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("make", [plants.starter, plants.real_plant])
@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 900}, {"vessel_volume_l": 1700}])
def test_the_check_and_the_engines_see_the_same_margins(make, size):
    case = _case(make(), **size)
    x = case.solution.x
    checked = assess(case.site, case.charge, case.problem.doses_kg(x), case.demands.level)
    own = _margins(case.problem, x)[0][:, : checked.margins.shape[1]]
    unit = _units(case.site, own.shape[1])
    np.testing.assert_allclose(checked.margins / unit, own / unit, atol=6e-4, rtol=0.01)
    assert checked.waste_loading == pytest.approx(case.problem.loading(x), abs=1e-5)
