"""What followed a recipe: its corrections and verifications, in order."""

import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    exc,
    false,
    insert,
    select,
)

from vitrify.errors import ConflictError, NotFoundError
from vitrify.store.caller import ApiKey
from vitrify.store.outcomes import Purpose, purpose_of
from vitrify.store.schema import Moment, RowNumber, api_keys, metadata, now

# Immutable. A batch is named by its first recipe, which has no row here. Ids are public ones.
steps = Table(
    "steps",
    metadata,
    Column("id", RowNumber, primary_key=True),
    Column("step_id", Text, nullable=False, unique=True),
    Column("first_formulation_id", Text, nullable=False),
    Column("number", Integer),  # from 1; null for a what-if
    UniqueConstraint("first_formulation_id", "number"),  # so that of two racing steps, one fails
)

# Immutable.
verifications = Table(
    "verifications",
    metadata,
    Column("id", RowNumber, primary_key=True),
    Column("public_id", Text, nullable=False, unique=True),
    Column("created_at", Moment, nullable=False),
    Column("model_set_id", ForeignKey("model_sets.id"), nullable=False),
    Column("api_key_id", ForeignKey("api_keys.id")),
    Column("request", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("live", Boolean, nullable=False, server_default=false()),
)


class Place(NamedTuple):
    """Where a step stands."""

    first_formulation_id: str
    number: int | None
    """0 for the first recipe. None for a what-if, which leaves the batch as it is."""


class VerificationRow(NamedTuple):
    id: str
    created_at: datetime
    created_by: str | None
    purpose: Purpose
    model_set_id: int
    request: str
    verdict: str
    """Both are JSON."""


def is_verification(step_id: str) -> bool:
    return step_id.startswith("v_")


def place_of(connection: Connection, step_id: str) -> Place:
    query = select(*steps.c["first_formulation_id", "number"]).filter_by(step_id=step_id)
    return Place(*(connection.execute(query).first() or (step_id, 0)))


def later_steps(connection: Connection, first_formulation_id: str) -> list[str]:
    """The ids of the batch's own, in order."""
    query = select(steps.c.step_id).filter_by(first_formulation_id=first_formulation_id)
    return list(connection.scalars(query.where(steps.c.number > 0).order_by(steps.c.number)))


def what_ifs(connection: Connection, first_formulation_id: str, most: int) -> list[str]:
    """The ids of the latest, oldest first."""
    query = select(steps.c.step_id).filter_by(
        first_formulation_id=first_formulation_id, number=None
    )
    return list(connection.scalars(query.order_by(steps.c.id.desc()).limit(most)))[::-1]


def add(connection: Connection, step_id: str, place: Place) -> None:
    try:
        connection.execute(insert(steps), {"step_id": step_id, **place._asdict()})
    except exc.IntegrityError:
        raise ConflictError(
            "another step of this batch was stored while this one was being solved, so this one "
            f"was not: read /v1/formulations/{place.first_formulation_id}/steps before you go on"
        ) from None


def add_verification(
    connection: Connection,
    request: str,
    verdict: str,
    *,
    model_set_id: int,
    purpose: Purpose,
    caller: ApiKey | None,
) -> VerificationRow:
    public_id, created_at = f"v_{secrets.token_hex(12)}", now()
    row = {
        "public_id": public_id,
        "created_at": created_at,
        "model_set_id": model_set_id,
        "api_key_id": caller and caller.id,
        "request": request,
        "verdict": verdict,
        "live": purpose == "live",
    }
    connection.execute(insert(verifications), row)
    created_by = caller.name if caller else None
    return VerificationRow(
        public_id, created_at, created_by, purpose, model_set_id, request, verdict
    )


def get_verification(connection: Connection, public_id: str) -> VerificationRow:
    row = None
    if public_id.isascii() and public_id.isidentifier():
        query = select(verifications, api_keys.c.name).outerjoin(api_keys)
        row = connection.execute(query.where(verifications.c.public_id == public_id)).first()
    if row is None:
        raise NotFoundError("no verification has this id")
    heading = (public_id, row.created_at, row.name, purpose_of(row.live), row.model_set_id)
    return VerificationRow(*heading, row.request, row.verdict)
