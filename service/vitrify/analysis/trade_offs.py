"""The Pareto front of waste loading against cost, or against margin."""

import time
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from vitrify.engines.catalogue import choose_engine
from vitrify.engines.formulate import formulate, require_answer
from vitrify.engines.solution import AGREEMENT
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.recipe import (
    Conflict,
    Recipe,
    Sourced,
    describe_conflict,
    describe_recipe,
    describe_source,
)
from vitrify.formulation.request import FeedRequest, MarginSd
from vitrify.formulation.site import Site
from vitrify.spec import Spec

Changes = dict[str, str | float]


class TradeOffRequest(FeedRequest):
    """One feed, and what its loading is to be traded against."""

    against: Literal["cost", "margin"]
    """The cost of the chemicals, or the room between every interval and its limit."""
    points: Annotated[int, Field(ge=2, le=50, strict=True)] = 9
    """How many to try for. The front may hold fewer."""
    most_margin_sd: MarginSd = 3
    """Against margin: the front runs from `margin_sd` to this, or for as long as recipes exist."""

    @model_validator(mode="after")
    def _has_a_front(self) -> Self:
        if self.objective != "loading":
            raise ValueError("leave out objective: `against` sets the aim of each point")
        if self.against == "margin" and self.most_margin_sd <= self.margin_sd:
            raise ValueError("most_margin_sd must be above margin_sd")
        return self


class Point(Spec):
    """A recipe that no other point beats on both counts."""

    waste_loading: float
    cost: float | None
    """Of the additions; null unless each of them has a price."""
    margin_sd: float
    """The room that is assured between every interval and its limit."""
    options: Changes
    """Send these to `/v1/optimize`, with the same feed and settings, to store this recipe."""
    recipe: Recipe


class TradeOff(Sourced):
    """A front. Each recipe has passed the independent check; none is stored."""

    against: Literal["cost", "margin"]
    points: list[Point]
    """From the lowest loading to the highest. Empty if the feed has no recipe."""
    conflict: Conflict | None
    """Why there is no recipe, if there is none."""
    complete: bool
    """False if the time limit stopped an engine, or a point could not be solved."""


_MOST_SHARES = 2


class _Trial(NamedTuple):
    changes: Changes
    outcome: Outcome


def trade_off(site: Site, request: TradeOffRequest, time_limit_s: float) -> TradeOff:
    deadline, trials = time.monotonic() + time_limit_s, list[_Trial]()
    engine = choose_engine(site, request, for_batch=True)

    def attempt(**changes: str | float) -> Outcome:
        changes["engine"] = engine
        # Few points that are found are worth more than many that each run out of time.
        shares = min(max(request.points - len(trials), 1), _MOST_SHARES)
        options, share_s = (
            request.model_copy(update=changes),
            (deadline - time.monotonic()) / shares,
        )
        (outcome,) = formulate(site, [request.feed], options, share_s, "local")
        trials.append(_Trial(changes, outcome))
        return outcome

    conflict = None
    first = require_answer(attempt(objective="cost") if request.against == "cost" else attempt())
    if first.batch is None:
        conflict = describe_conflict(site, first)
    elif request.against == "margin":
        margins_sd = np.linspace(request.margin_sd, request.most_margin_sd, request.points)
        for margin_sd in margins_sd[1:].round(9).tolist():
            if attempt(margin_sd=margin_sd).status == "infeasible":
                break
    elif highest := attempt().batch:
        loadings = np.linspace(first.batch.waste_loading, highest.waste_loading, request.points)
        for loading in loadings[1:-1].round(9).tolist():
            attempt(objective="cost", min_waste_loading=loading)

    points = [_point(site, request, trial) for trial in trials if trial.outcome.batch]
    own = {
        "against": request.against,
        "points": _undominated(points, request.against),
        "conflict": conflict,
        "complete": not any(own.cut_short or own.status == "failed" for _, own in trials),
    }
    return TradeOff.model_validate(describe_source(site) | own)


def _point(site: Site, request: TradeOffRequest, trial: _Trial) -> Point:
    recipe = describe_recipe(site, trial.outcome)
    return Point(
        waste_loading=recipe.waste_loading,
        cost=recipe.cost,
        margin_sd=float(trial.changes.get("margin_sd", request.margin_sd)),
        options=trial.changes,
        recipe=recipe,
    )


def _undominated(points: list[Point], against: str) -> list[Point]:
    """From the cheapest or safest, each point that gains loading on those before it."""
    front: list[Point] = []
    for point in sorted(points, key=lambda p: (p.cost or 0) if against == "cost" else -p.margin_sd):
        if not front or point.waste_loading > front[-1].waste_loading + AGREEMENT / 10:
            front.append(point)
    return front
