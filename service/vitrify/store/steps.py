"""What followed a recipe: its corrections, and the batch as it was really made."""

import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Table, Text, insert, select

from vitrify.errors import NotFoundError
from vitrify.store.schema import Moment, RowNumber, metadata, now

# Immutable. Formulations are named by their public ids.
corrections = Table(
    "corrections",
    metadata,
    Column("id", RowNumber, primary_key=True),
    Column("formulation_id", Text, nullable=False, unique=True),
    Column("first_formulation_id", Text, nullable=False, index=True),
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
    Column("first_formulation_id", Text, index=True),
    Column("request", Text, nullable=False),
    Column("verdict", Text, nullable=False),
)

_VERIFICATIONS = select(
    *verifications.c["public_id", "created_at", "model_set_id", "request", "verdict"]
)


class VerificationRow(NamedTuple):
    id: str
    created_at: datetime
    model_set_id: int
    request: str
    verdict: str
    """Both are JSON."""


def first_step(connection: Connection, formulation_id: str) -> str:
    """The formulation with which this one's batch began."""
    query = select(corrections.c.first_formulation_id).filter_by(formulation_id=formulation_id)
    return connection.scalar(query) or formulation_id


def add_correction(connection: Connection, formulation_id: str, corrects: str) -> None:
    row = {
        "formulation_id": formulation_id,
        "first_formulation_id": first_step(connection, corrects),
    }
    connection.execute(insert(corrections), row)


def steps_of(connection: Connection, formulation_id: str) -> list[str]:
    """The ids of every formulation of the same batch, oldest first."""
    first = first_step(connection, formulation_id)
    later = select(corrections.c.formulation_id).filter_by(first_formulation_id=first)
    return [first, *connection.scalars(later.order_by(corrections.c.id))]


def add_verification(
    connection: Connection,
    request: str,
    verdict: str,
    *,
    formulation_id: str | None,
    model_set_id: int,
    api_key_id: int | None,
) -> VerificationRow:
    stored = VerificationRow(f"v_{secrets.token_hex(12)}", now(), model_set_id, request, verdict)
    row = stored._asdict()
    row["public_id"], row["api_key_id"] = row.pop("id"), api_key_id
    row["first_formulation_id"] = formulation_id and first_step(connection, formulation_id)
    connection.execute(insert(verifications), row)
    return stored


def get_verification(connection: Connection, public_id: str) -> VerificationRow:
    row = None
    if public_id.isascii() and public_id.isidentifier():
        row = connection.execute(
            _VERIFICATIONS.where(verifications.c.public_id == public_id)
        ).first()
    if row is None:
        raise NotFoundError("no verification has this id")
    return VerificationRow(*row)


def verifications_of(connection: Connection, formulation_id: str) -> list[VerificationRow]:
    """Of every step of the same batch, oldest first: the last is the batch as it was made."""
    first = first_step(connection, formulation_id)
    query = _VERIFICATIONS.where(verifications.c.first_formulation_id == first)
    return [VerificationRow(*row) for row in connection.execute(query.order_by(verifications.c.id))]
