"""What a challenger would change in the answers to recent requests."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from vitrify.engines.formulate import formulate
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import ENGINE_OF_SETTING, StepRequest
from vitrify.formulation.site import Site
from vitrify.spec import Spec

TIME_LIMIT_S = 120.0
"""For all the requests together."""

_ONE_SOLVE_S = 15.0
_ENGINE_SETTINGS = ("engine", *ENGINE_OF_SETTING)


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


def replay(today: Site, proposed: Site, requests: Sequence[StepRequest]) -> FeedReplay:
    requests = requests or [StepRequest(feed=feed) for feed in today.plant.reference_feeds]
    deadline, decided = time.monotonic() + TIME_LIMIT_S, {}
    for rows in _groups(requests, together=today.smooth and proposed.smooth):
        group = [requests[row] for row in rows]
        before, after = (dict(_loadings(site, group, deadline)) for site in (today, proposed))
        for place in before.keys() & after.keys():
            decided[rows[place]] = ReplayedFeed(
                feed_id=group[place].feed.id, champion=before[place], challenger=after[place]
            )
    feeds = [decided[row] for row in sorted(decided)]
    changes = [it.challenger - it.champion for it in feeds if it.champion and it.challenger]
    return FeedReplay(
        mean_loading_change=fmean(changes) if changes else None,
        recipes_lost=sum(bool(it.champion and not it.challenger) for it in feeds),
        recipes_gained=sum(bool(it.challenger and not it.champion) for it in feeds),
        undecided=len(requests) - len(feeds),
        feeds=feeds,
    )


def _groups(requests: Sequence[StepRequest], *, together: bool) -> list[list[int]]:
    """Smooth models solve feeds with the same options far sooner in one call."""
    groups = defaultdict[str | int, list[int]](list)
    for row, request in enumerate(requests):
        key = request.model_dump_json(exclude={"feed", "corrects", "amends", *_ENGINE_SETTINGS})
        groups[key if together else row].append(row)
    return list(groups.values())


def _loadings(
    site: Site, group: Sequence[StepRequest], deadline: float
) -> Iterator[tuple[int, float | None]]:
    """By the quickest engine that fits: the one that was asked for may not take this model.

    A search that gave up has not shown that a recipe is lost or gained, so its place is left out.
    """
    left_s = deadline - time.monotonic()
    if left_s <= 0:
        return
    time_limit_s = min(left_s / 2, _ONE_SOLVE_S * len(group))  # the other site needs time too
    options = group[0].model_copy(update=dict.fromkeys(_ENGINE_SETTINGS))
    try:
        outcomes = formulate(site, [it.feed for it in group], options, time_limit_s, "local")
    except InvalidInputError:  # the plant has changed since it was asked
        yield from ((place, None) for place in range(len(group)))
        return
    for place, outcome in enumerate(outcomes):
        if outcome.status != "failed" and not outcome.cut_short:
            yield place, outcome.batch.waste_loading if outcome.batch else None
