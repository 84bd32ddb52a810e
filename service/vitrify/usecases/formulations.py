"""The history: list, fetch and replay."""

import math
import time
from dataclasses import replace

from vitrify.formulation.outcome import Outcome
from vitrify.spec import Spec
from vitrify.store import outcomes
from vitrify.store.outcomes import Page, Search, StoredOutcome, UnreadRow
from vitrify.usecases import tasks
from vitrify.usecases.answers import Formulation, describe
from vitrify.usecases.service import Service

_LAST_DIGITS = 1e-9
"""Processors differ in the last digits of the same sum."""


class Replay(Spec):
    """A stored request, solved again with the plant and model versions that first answered it."""

    matches: bool
    """Whether it gave the same masses and loading, or the same conflict."""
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
    again = _solve_again(service, stored)
    return Replay(
        matches=_same_answer(stored.outcome, again),
        original=describe(service, stored),
        replayed=describe(service, replace(stored, outcome=again)),
    )


def _solve_again(service: Service, stored: StoredOutcome | UnreadRow) -> Outcome:
    from vitrify.usecases.batch_solving import solve_each, solve_row

    model_set_id, time_limit_s = stored.model_set_id, service.settings.time_limit_s
    if isinstance(stored, UnreadRow):
        return service.run(model_set_id, solve_row, stored.row, stored.request, time_limit_s)
    request = stored.request
    if stored.outcome.status in ("invalid", "failed"):  # for one request, these would be errors
        return service.run(model_set_id, solve_each, [request.feed], request, time_limit_s)[0]
    return service.run(
        model_set_id, tasks.until, time.monotonic() + time_limit_s, tasks.solve_one, request
    )


def _same_answer(first: Outcome, second: Outcome) -> bool:
    if first.batch is None or second.batch is None:
        return (first.status, first.limits) == (second.status, second.limits)
    figures = (
        (batch.waste_loading, batch.glass_mass_kg, *batch.additions_kg)
        for batch in (first.batch, second.batch)
    )
    return all(math.isclose(a, b, rel_tol=_LAST_DIGITS) for a, b in zip(*figures, strict=True))
