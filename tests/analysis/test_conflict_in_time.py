"""The search for the smallest conflict, on a clock that only its solves move."""

from types import SimpleNamespace

import pytest

from tests import plants
from vitrify.analysis import conflict
from vitrify.formulation.request import OptimizeRequest
from vitrify.usecases import tasks


@pytest.mark.parametrize(("solve_s", "is_found"), [(0.01, True), (1, False), (20, False)])
def test_slow_models_lose_the_smallest_conflict_but_not_the_refusal(monkeypatch, solve_s, is_found):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now

    def slowly(function):
        def solve(first, rows, *rest):
            clock.now += solve_s * len(rows)
            return function(first, rows, *rest)

        return solve

    for module, name in ((conflict, "_conflicts"), (tasks, "formulate")):
        monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(module, name, slowly(getattr(module, name)))
    request = OptimizeRequest(feed=plants.AP107, engine="sqp", min_waste_loading=0.29)
    outcome = tasks.solve_one(plants.starter(), request, 30)
    assert outcome.status == "infeasible"
    assert (outcome.smallest_conflict is not None) == is_found
    assert clock.now <= solve_s + tasks.MOST_SECONDS_FOR_A_CONFLICT
