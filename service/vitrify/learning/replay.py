"""What a challenger would change in the answers to recent requests."""

import time
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from vitrify.engines.formulate import formulate
from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.formulation.request import ENGINE_OF_SETTING, OptimizeRequest
from vitrify.formulation.site import Site
from vitrify.spec import Spec

TIME_LIMIT_S = 120.0
"""For all the requests together."""

_ONE_SOLVE_S = 15.0


class ReplayedFeed(Spec):
    """One request, solved again. A loading is null where there is no recipe."""

    feed_id: str | None
    """The feed's own id."""
    champion: float | None
    """The waste loading with the champion."""
    challenger: float | None
    """The waste loading with the challenger."""


class FeedReplay(Spec):
    """The plant's latest requests or, with none, its reference feeds."""

    mean_loading_change: float | None
    """Challenger less champion, over the feeds that have a recipe with both."""
    recipes_lost: int
    """Feeds that would no longer have one."""
    recipes_gained: int
    """Feeds that would have one again."""
    undecided: int = 0
    """Requests that are left out, since a solver failed or the time ran out."""
    feeds: list[ReplayedFeed]
    """Newest first."""


def replay(today: Site, proposed: Site, requests: Sequence[OptimizeRequest]) -> FeedReplay:
    requests = requests or [OptimizeRequest(feed=feed) for feed in today.plant.reference_feeds]
    deadline, feeds = time.monotonic() + TIME_LIMIT_S, []
    for request in requests:
        # A search that gave up has not shown that a recipe is lost or gained.
        with suppress(UnavailableError):
            before, after = (_loading(site, request, deadline) for site in (today, proposed))
            feeds.append(ReplayedFeed(feed_id=request.feed.id, champion=before, challenger=after))
    changes = [it.challenger - it.champion for it in feeds if it.champion and it.challenger]
    return FeedReplay(
        mean_loading_change=fmean(changes) if changes else None,
        recipes_lost=sum(bool(it.champion and not it.challenger) for it in feeds),
        recipes_gained=sum(bool(it.challenger and not it.champion) for it in feeds),
        undecided=len(requests) - len(feeds),
        feeds=feeds,
    )


def _loading(site: Site, request: OptimizeRequest, deadline: float) -> float | None:
    """By the quickest engine that fits: the one that was asked for may not take this model."""
    time_limit_s = min(deadline - time.monotonic(), _ONE_SOLVE_S)
    if time_limit_s <= 0:
        raise UnavailableError("the replay is out of time")
    options = request.model_copy(update=dict.fromkeys(("engine", *ENGINE_OF_SETTING)))
    try:
        (outcome,) = formulate(site, [request.feed], options, time_limit_s, "local")
    except InvalidInputError:  # the plant has changed since it was asked
        return None
    if outcome.status == "failed" or outcome.cut_short:
        raise UnavailableError("the search did not end")
    return outcome.batch.waste_loading if outcome.batch else None
