from itertools import product

import numpy as np
import pytest

from tests import plants
from tests.plants import AP107, solve
from vitrify.analysis.case import Case
from vitrify.formulation.check import assess
from vitrify.formulation.request import OptimizeRequest


@pytest.mark.parametrize(
    "chemical", [{}, {"dosing_tolerance": 0.04, "resolution_kg": 0.5, "assay_rsd": 0.01}]
)
def test_every_corner_of_the_dosing_intervals_meets_every_limit(chemical):
    site, exact = (
        plants.site_with(chemical=chemical),
        plants.site_with(chemical=chemical | {"dosing_tolerance": 0}),
    )
    for feed in plants.feeds(6, seed=3):
        doses = np.array(solve(site, feed).batch.additions_kg)
        ways = [(-1, 1) if dose else (0,) for dose in doses]
        corners = doses * (1 + site.dosing_tolerance * np.array(list(product(*ways))))
        case = Case.of(exact, OptimizeRequest(feed=feed))
        margins = assess(
            exact, case.charge.take(np.zeros(len(corners), int)), corners, case.demands.level
        ).margins
        assert 0 <= margins.min() < (0.02 if chemical else 0.002 * site.typical_sd.max())
        np.testing.assert_allclose(
            doses / site.resolution_kg, np.round(doses / site.resolution_kg), atol=1e-6
        )


def test_the_check_fails_a_recipe_that_is_slightly_too_bold():
    site = plants.starter()
    case, doses = (
        Case.of(site, OptimizeRequest(feed=AP107)),
        np.array([solve(site, AP107).batch.additions_kg]),
    )
    assert assess(site, case.charge, doses, case.demands.level).passes
    assert not assess(site, case.charge, 0.999 * doses, case.demands.level).passes
    assert not assess(site, case.charge, np.nan * doses, case.demands.level).passes
