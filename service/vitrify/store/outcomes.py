"""The permanent record of every answer.

A public id is a random token followed by the row number. The number finds the row with no further
index. The token makes sure that a mistyped id, or one from another database, finds nothing.
"""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import orjson
from pydantic import AwareDatetime, Field
from sqlalchemy import Connection, bindparam, insert, select

from vitrify.errors import ConflictError, InvalidInputError, NotFoundError
from vitrify.formulation.outcome import Outcome, Status
from vitrify.formulation.request import EngineName, Options, StepRequest
from vitrify.spec import Name, Spec
from vitrify.store import outcome_search
from vitrify.store.outcome_rows import public_id
from vitrify.store.schema import (
    api_keys,
    model_set_members,
    model_sets,
    model_versions,
    now,
    outcomes,
    plant_versions,
)

Purpose = Literal["live", "planning"]

MOST_READ_FOR_TEXT = 250_000
"""No index finds part of an id, so this bounds the time of one page at any size of history."""

_PUBLIC_ID = re.compile(r"f_([0-7][0-9a-f]{15})([1-9a-f][0-9a-f]{0,14})")
_INSERT = insert(outcomes).returning(outcomes.c.id)
_WHOLE = (
    select(outcomes, api_keys.c.name)
    .outerjoin(api_keys)
    .where(outcomes.c.token == bindparam("token"), outcomes.c.id == bindparam("number"))
)
_IS_CHOSEN = outcomes.c.id.in_(bindparam("numbers", expanding=True))
_IS_SIMULATED = outcomes.c.model_set_id.in_(
    select(model_set_members.c.model_set_id)
    .select_from(model_set_members.join(model_versions))
    .where(model_versions.c.origin == "simulated")
).label("simulated")
_SUMMARIES = (
    select(
        *outcomes.c["id", "token", "created_at", "live"],
        *outcomes.c["feed_id", "status", "engine", "waste_loading"],
        *plant_versions.c["name", "version"],
        _IS_SIMULATED,
    )
    .select_from(outcomes.join(model_sets).join(plant_versions))
    .where(_IS_CHOSEN)
    .order_by(outcomes.c.id.desc())
)
_RESULTS = (
    select(*outcomes.c["token", "id", "created_at", "feed_id", "outcome"], _IS_SIMULATED)
    .where(_IS_CHOSEN)
    .order_by(outcomes.c.id)
)
_FeedText = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


@dataclass(frozen=True)
class StoredOutcome:
    id: str
    created_at: datetime
    purpose: Purpose
    model_set_id: int
    request: StepRequest
    outcome: Outcome
    created_by: str | None = None


@dataclass(frozen=True)
class UnreadRow:
    """A row of a batch that is no feed. It is kept as it was typed, in place of `feed`."""

    id: str
    created_at: datetime
    purpose: Purpose
    model_set_id: int
    request: Options
    outcome: Outcome
    feed_id: str
    row: object
    created_by: str | None


class Result(NamedTuple):
    id: str
    created_at: datetime
    feed_id: str | None
    outcome: Outcome
    simulated: bool


class Search(Spec):
    """Which formulations to list. All the filters given must hold."""

    plant: Name | None = None
    """Only this plant's, of any version."""
    feed_id: _FeedText | None = None
    """Only those of the feed with exactly this id."""
    feed_id_contains: _FeedText | None = None
    """Only those whose feed's id holds this text. The case of A to Z does not matter.
    A page covers up to 250,000 outcomes, so it may be short or empty and still not be the last."""
    status: Status | None = None
    """Only those that ended so."""
    engine: EngineName | None = None
    """Only those that this engine answered."""
    purpose: Purpose | None = None
    """Only `live` or only `planning` ones."""
    since: AwareDatetime | None = None
    """Only those made at or after this time, such as `2026-03-01T00:00:00Z`."""
    until: AwareDatetime | None = None
    """Only those made before this time."""
    cursor: Annotated[str, Field(max_length=64)] | None = None
    """The `next_cursor` of the page before."""
    limit: int = Field(50, ge=1, le=1000)
    """The most to return."""


class Heading(Spec):
    """What identifies a stored formulation."""

    id: str
    """Its id under `/v1/formulations`."""
    created_at: datetime
    """When it was stored."""
    purpose: Purpose
    """`live` if a control system's or admin's key asked for one feed, otherwise `planning`."""
    feed_id: str | None
    """The feed's own id, if it had one."""
    plant: str
    """The plant that it was made for."""
    plant_version: int
    """The version of that plant."""


class Summary(Heading):
    """One line of the history."""

    status: Status
    """What became of the feed."""
    engine: str | None
    """The engine that answered."""
    waste_loading: float | None
    """The feed's share of the glass, if there is a recipe."""
    simulated: bool
    """True if one of its models was trained on simulated data."""


class Page(Spec):
    """Part of the history, newest first."""

    formulations: list[Summary]
    """Fetch one by its id for the recipe."""
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


def add(
    connection: Connection,
    request: StepRequest,
    outcome: Outcome,
    *,
    model_set_id: int,
    purpose: Purpose,
    api_key_id: int | None,
) -> StoredOutcome:
    token, created_at = secrets.randbits(63), now()
    row = {
        "token": token,
        "created_at": created_at,
        "waste_loading": outcome.batch.waste_loading if outcome.batch else None,
        "model_set_id": model_set_id,
        "api_key_id": api_key_id,
        "live": purpose == "live",
        "status": outcome.status,
        "engine": outcome.engine,
        "feed_id": request.feed.id,
        "request": request.model_dump_json(exclude_defaults=True).encode(),
        "outcome": outcome.to_bytes(),
    }
    number = connection.execute(_INSERT, row).scalar_one()
    return StoredOutcome(
        public_id(token, number), created_at, purpose, model_set_id, request, outcome
    )


def get(connection: Connection, outcome_id: str) -> StoredOutcome:
    """An outcome that has a feed."""
    stored = get_any(connection, outcome_id)
    if isinstance(stored, UnreadRow):
        raise ConflictError(f"this row of a batch has no feed: {stored.outcome.message}")
    return stored


def get_any(connection: Connection, outcome_id: str) -> StoredOutcome | UnreadRow:
    row = None
    if parts := _PUBLIC_ID.fullmatch(outcome_id):
        key = {"token": int(parts[1], 16), "number": int(parts[2], 16)}
        row = connection.execute(_WHOLE, key).first()
    if row is None:
        raise NotFoundError("no formulation has this id")
    heading = (outcome_id, row.created_at, purpose_of(row.live), row.model_set_id)
    asked, outcome = orjson.loads(row.request), Outcome.from_bytes(row.outcome)
    if as_typed := asked.pop("row", None):
        options = Options.model_validate(asked)
        return UnreadRow(*heading, options, outcome, row.feed_id, as_typed, row.name)
    return StoredOutcome(*heading, StepRequest.model_validate(asked), outcome, row.name)


def page(connection: Connection, search: Search) -> Page:
    numbers, next_cursor = _newest(connection, search)
    lines = [
        Summary(
            id=public_id(row.token, row.id),
            created_at=row.created_at,
            purpose=purpose_of(row.live),
            feed_id=row.feed_id,
            plant=row.name,
            plant_version=row.version,
            status=row.status,
            engine=row.engine,
            waste_loading=row.waste_loading,
            simulated=row.simulated,
        )
        for row in connection.execute(_SUMMARIES, {"numbers": numbers})
    ]
    return Page(formulations=lines, next_cursor=next_cursor)


def latest(connection: Connection, search: Search) -> list[Result]:
    """The outcomes of a page, oldest first."""
    numbers, _ = _newest(connection, search)
    rows = connection.execute(_RESULTS, {"numbers": numbers})
    return [
        Result(
            id=public_id(row.token, row.id),
            created_at=row.created_at,
            feed_id=row.feed_id,
            outcome=Outcome.from_bytes(row.outcome),
            simulated=row.simulated,
        )
        for row in rows
    ]


def _newest(connection: Connection, search: Search) -> tuple[list[int], str | None]:
    """The row numbers of a page, and its `next_cursor`."""
    set_ids = None
    if search.plant:
        sets = select(model_sets.c.id).select_from(model_sets.join(plant_versions))
        set_ids = connection.scalars(sets.where(plant_versions.c.name == search.plant)).all()
    filters = outcome_search.Filters(
        set_ids, search.since, search.until, search.feed_id, search.feed_id_contains
    )
    among = outcome_search.every_number(connection)
    if search.cursor is not None:
        if not (parts := _PUBLIC_ID.fullmatch(search.cursor)):
            raise InvalidInputError("not the `next_cursor` of a page", "cursor")
        among = range(among.start, min(among.stop, int(parts[2], 16)))
    looked_at = among[-MOST_READ_FOR_TEXT:] if search.feed_id_contains else among
    live = None if search.purpose is None else search.purpose == "live"
    kind = outcome_search.Kind(search.engine, live, search.status)
    numbers = outcome_search.newest(connection, search.limit + 1, looked_at, kind, filters)
    if len(numbers) > search.limit:
        return numbers[:-1], public_id(0, numbers[-2])
    return numbers, None if looked_at == among else public_id(0, looked_at.start)


def purpose_of(live: bool) -> Purpose:
    return "live" if live else "planning"
