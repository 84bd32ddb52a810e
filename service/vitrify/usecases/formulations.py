"""The history: list, fetch and replay."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from vitrify.engines.solution import AGREEMENT
from vitrify.formulation.limits import LEAST_CHANCE
from vitrify.formulation.outcome import Outcome
from vitrify.spec import Spec
from vitrify.store import outcomes
from vitrify.store.outcomes import Page, Search, StoredOutcome, UnreadRow
from vitrify.usecases import tasks
from vitrify.usecases.answers import Formulation, describe
from vitrify.usecases.service import Service

_LAST_DIGITS = 1e-9
"""Processors differ in the last digits of the same sum."""
_STRICTER_DEFAULTS = (
    "Today's defaults are stricter. The original was formulated with no limit on the chance of "
    "meeting every property limit (`min_chance`), and with any heel or value below detection taken "
    "as exact. On those terms the same loading, or the same conflict, comes out again."
)


class Replay(Spec):
    """A stored request, solved again with the plant and model versions that first answered it."""

    matches: bool
    """Whether it gave the same masses and loading, or the same conflict."""
    why_different: str | None
    """Given if the original is from release 0.1.0, and comes out again on its looser terms."""
    original: Formulation
    """What is stored."""
    replayed: Formulation
    """What came out now, under the original's id and time. It is not stored."""


def list_formulations(service: Service, search: Search) -> Page:
    with service.database.read() as connection:
        return outcomes.page(connection, search)


def get_formulation(service: Service, formulation_id: str) -> Formulation:
    with service.database.read() as connection:
        stored = outcomes.get_any(connection, formulation_id)
    return describe(service, stored)


def replay_formulation(service: Service, formulation_id: str) -> Replay:
    with service.database.read() as connection:
        stored = outcomes.get_any(connection, formulation_id)
    original, run = stored.outcome, partial(service.run, stored.model_set_id)
    again = _solve_again(run, stored, service.settings.time_limit_s)
    again.adjusted = original.adjusted
    matches, is_explained = _same_answer(original, again), False
    is_older = original.min_chance is None and original.status in ("optimal", "infeasible")
    if not matches and is_older and isinstance(stored, StoredOutcome):
        as_then = partial(run, tasks.without_least_chance)
        looser = _solve_again(as_then, _taken_as_exact(stored), service.settings.time_limit_s)
        is_explained = _as_good(original, looser) and not _as_good(original, again)
    return Replay(
        matches=matches,
        why_different=_STRICTER_DEFAULTS if is_explained else None,
        original=describe(service, stored),
        replayed=describe(service, replace(stored, outcome=again)),
    )


def _solve_again(
    run: Callable[..., Any], stored: StoredOutcome | UnreadRow, time_limit_s: float
) -> Outcome:
    from vitrify.usecases.batch_solving import solve_each, solve_row

    if isinstance(stored, UnreadRow):
        outcome: Outcome = run(solve_row, stored.row, stored.request, time_limit_s)
    elif stored.outcome.status in ("invalid", "failed"):  # for one request, these would be errors
        outcome = run(solve_each, [stored.request.feed], stored.request, time_limit_s)[0]
    else:
        deadline = time.monotonic() + time_limit_s
        outcome = run(tasks.until, deadline, tasks.solve_one, stored.request)
    return outcome


def _taken_as_exact(stored: StoredOutcome) -> StoredOutcome:
    feed, heel = stored.request.feed, stored.request.heel
    exact = {
        "feed": feed.model_copy(update={"below_detection": ()}),
        "heel": heel and heel.model_copy(update={"rsd": 0.0}),
    }
    return replace(stored, request=stored.request.model_copy(update=exact))


def _as_good(first: Outcome, second: Outcome) -> bool:
    """A solver of another release may end a gram away."""
    if first.batch is None or second.batch is None:
        return _same_answer(first, second)
    gap = abs(first.batch.waste_loading - second.batch.waste_loading)
    return gap < AGREEMENT and (LEAST_CHANCE in first.limits) == (LEAST_CHANCE in second.limits)


def _same_answer(first: Outcome, second: Outcome) -> bool:
    if first.batch is None or second.batch is None:
        return (first.status, first.limits) == (second.status, second.limits)
    figures = (
        (batch.waste_loading, batch.glass_mass_kg, *batch.additions_kg)
        for batch in (first.batch, second.batch)
    )
    return all(math.isclose(a, b, rel_tol=_LAST_DIGITS) for a, b in zip(*figures, strict=True))
