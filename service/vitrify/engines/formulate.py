"""Feeds in, outcomes out: the one path that single requests, batches and replays all take."""

import time
from collections.abc import Sequence

from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.feed import Feed
from vitrify.engines.catalogue import Engine, choose_engine, engine_named
from vitrify.engines.solution import AGREEMENT, Effort
from vitrify.engines.task import Brief, Task
from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site

UNEVEN_SHARES = 3  # a search with no proof ends by itself, so a hard one may borrow from the rest


def formulate(
    site: Site,
    feeds: Sequence[Feed],
    options: Options,
    time_limit_s: float,
    effort: Effort = "full",
) -> list[Outcome]:
    """An outcome for each feed. Options that the plant cannot take raise `InvalidInputError`."""
    deadline = time.monotonic() + time_limit_s
    name = choose_engine(site, options, for_batch=effort != "full")
    brief, engine = Brief.of(site, options, effort), engine_named(name)
    outcomes: dict[int, Outcome] = {}
    readable: list[tuple[int, Feed, Analysis]] = []
    for row, feed in enumerate(feeds):
        try:
            readable.append((row, feed, brief.vessel.read(feed)))
        except InvalidInputError as error:
            outcomes[row] = Outcome("invalid", message=error.cause, field=error.field)
    for start in range(0, len(readable), engine.feeds_at_once):
        rows, group, analyses = zip(*readable[start : start + engine.feeds_at_once], strict=True)
        now, share = time.monotonic(), len(rows) / (len(readable) - start)
        if effort != "full":
            share = min(UNEVEN_SHARES * share, 1)
        task = brief.task(group, analyses, now + (deadline - now) * share)
        solved = engine.answer(task)
        if brief.demands.least_cost:
            _explain_unreached(engine, brief, task, solved)
        outcomes.update(zip(rows, solved, strict=True))
    return [outcomes[row] for row in range(len(feeds))]


def require_answer(outcome: Outcome) -> Outcome:
    """An optimal or infeasible outcome. Anything else is no answer, and is raised."""
    if outcome.status == "invalid":
        raise InvalidInputError(outcome.message, outcome.field)
    if outcome.status == "failed":
        raise UnavailableError(outcome.message)
    return outcome


def _explain_unreached(engine: Engine, brief: Brief, task: Task, solved: list[Outcome]) -> None:
    """Where no cheap recipe reached the loading, find what can be reached, and what stops it."""
    if not (rows := [row for row, own in enumerate(solved) if own.status == "infeasible"]):
        return
    brief = brief._replace(demands=brief.demands._replace(least_cost=False))
    feeds, analyses = [task.feeds[row] for row in rows], [task.analyses[row] for row in rows]
    for row, own in zip(
        rows, engine.answer(brief.task(feeds, analyses, task.deadline)), strict=True
    ):
        # At the very highest loading there is only one recipe, which is then also the cheapest.
        if own.batch and own.batch.waste_loading > brief.demands.min_waste_loading + AGREEMENT:
            message = "the loading can be reached, but the search for the least cost failed"
            solved[row] = Outcome("failed", own.engine, message=message)
        elif own.status != "failed":
            solved[row] = own
