"""What workers compute. Kept apart from the use cases, so that a worker imports no SQL."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import orjson

from vitrify.analysis import explanation, monte_carlo
from vitrify.analysis import flexibility as drift
from vitrify.analysis.case import Case
from vitrify.analysis.conflict import smallest_conflict
from vitrify.engines.formulate import formulate, require_answer
from vitrify.formulation.outcome import Batch, Outcome
from vitrify.formulation.prediction import PredictRequest, describe_predictions
from vitrify.formulation.request import FeedRequest
from vitrify.formulation.site import Site

MOST_SECONDS_FOR_A_CONFLICT = 10.0

SEARCH_SHARE = 0.9  # the rest is for a solver to notice the time, and for the check

_Result = TypeVar("_Result")


def until(site: Site, deadline: float, solve: Callable[..., _Result], *args: object) -> _Result:
    """`solve(site, *args, time_limit_s)`, with what a wait for the worker has left of the time.

    A search that used the whole limit after a wait would end too late, and lose its recipe.
    The `deadline` is on `time.monotonic`, which the processes of one machine share.
    """
    return solve(site, *args, SEARCH_SHARE * max(deadline - time.monotonic(), 0))


def without_least_chance(site: Site, solve: Callable[..., _Result], *args: object) -> _Result:
    """`solve(site, *args)`, for the plant as it would be with no `min_chance`."""
    return solve(Site(site.plant.model_copy(update={"min_chance": 0.0}), site.models), *args)


def solve_one(site: Site, request: FeedRequest, time_limit_s: float) -> Outcome:
    started = time.monotonic()
    (outcome,) = formulate(site, [request.feed], request, time_limit_s)
    spent_s = time.monotonic() - started
    return as_answer(site, request, outcome, (time_limit_s - spent_s) / 2, spent_s)


def as_answer(
    site: Site,
    request: FeedRequest,
    outcome: Outcome,
    spare_s: float = math.inf,
    solve_s: float = 0,
) -> Outcome:
    """A recipe, or a conflict with its smallest set of limits. Anything else is raised.

    The set is left out if `spare_s` is too short for it: the refusal itself must not be lost.
    """
    if require_answer(outcome).status == "infeasible" and site.smooth:
        deadline = time.monotonic() + min(spare_s, MOST_SECONDS_FOR_A_CONFLICT)
        outcome.smallest_conflict = smallest_conflict(Case.of(site, request), deadline, solve_s)
    return outcome


def predict_as_json(site: Site, request: PredictRequest, more: dict[str, object]) -> str:
    """Text crosses between processes far faster than thousands of small objects."""
    return orjson.dumps(describe_predictions(site, request) | more).decode()


def explain(site: Site, request: FeedRequest, time_limit_s: float) -> explanation.Explanation:
    return explanation.explain(Case.of(site, request), time.monotonic() + time_limit_s)


def flexibility(
    site: Site,
    request: FeedRequest,
    batch: Batch | None,
    question: drift.FlexibilityRequest,
    time_limit_s: float,
) -> drift.Flexibility:
    return drift.flexibility(
        Case.of(site, request), batch, question, time.monotonic() + time_limit_s
    )


def simulate(
    site: Site, request: FeedRequest, batch: Batch, samples: int
) -> monte_carlo.MonteCarlo:
    return monte_carlo.simulate(Case.of(site, request), batch, samples)
