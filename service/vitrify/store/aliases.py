"""Which version of a model is champion, and the history of that. Rows are only ever added."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, Column, Connection, ForeignKey, Table, insert, select

from vitrify.errors import ConflictError
from vitrify.learning.objection import Objection
from vitrify.spec import Spec
from vitrify.store import models
from vitrify.store.schema import metadata, model_aliases, model_versions

alias_overrides = Table(
    "alias_overrides",
    metadata,
    Column("move_id", ForeignKey("model_aliases.id"), primary_key=True),
    Column("objections", JSON, nullable=False),
)

# The moves that undid a promotion. All others are promotions.
alias_rollbacks = Table(
    "alias_rollbacks",
    metadata,
    Column("move_id", ForeignKey("model_aliases.id"), primary_key=True),
)


class Move(Spec):
    """One change of a model's champion."""

    action: Literal["promote", "roll_back"]
    """What was done."""
    version: int
    """The champion from then on."""
    created_at: datetime
    """When."""
    created_by: str
    """By whom."""
    reason: str
    """Why."""
    overrode: list[Objection]
    """What the gate held against the version."""


def move(
    connection: Connection,
    name: str,
    version: int,
    by: str,
    reason: str,
    overrode: Sequence[Objection] = (),
    is_rollback: bool = False,
) -> None:
    """Only `plants.promote` and `plants.roll_back` call this, since plants must move too."""
    move_id = connection.execute(
        insert(model_aliases).returning(model_aliases.c.id),
        {
            "name": name,
            "alias": models.CHAMPION,
            "model_version_id": models.version_id(connection, name, version),
            "created_by": by,
            "reason": reason,
        },
    ).scalar_one()
    if overrode:
        objections = [objection.model_dump() for objection in overrode]
        connection.execute(insert(alias_overrides).values(move_id=move_id, objections=objections))
    if is_rollback:
        connection.execute(insert(alias_rollbacks).values(move_id=move_id))


def history(connection: Connection, name: str) -> list[Move]:
    """Oldest first."""
    joined = (
        model_aliases.join(model_versions).outerjoin(alias_overrides).outerjoin(alias_rollbacks)
    )
    rows = connection.execute(
        select(
            *model_aliases.c["created_at", "created_by", "reason"],
            model_versions.c.version,
            alias_overrides.c.objections,
            alias_rollbacks.c.move_id,
        )
        .select_from(joined)
        .where(model_aliases.c.name == name, model_aliases.c.alias == models.CHAMPION)
        .order_by(model_aliases.c.id)
    )
    return [
        Move(
            action="promote" if row.move_id is None else "roll_back",
            version=row.version,
            created_at=row.created_at,
            created_by=row.created_by,
            reason=row.reason,
            overrode=row.objections or [],
        )
        for row in rows
    ]


def champion(connection: Connection, name: str) -> int | None:
    moves = history(connection, name)
    return moves[-1].version if moves else None


def predecessor(connection: Connection, name: str) -> int:
    """The champion before the last promotion that has not been rolled back."""
    standing: list[int] = []
    for past in history(connection, name):
        if past.action == "promote":
            standing.append(past.version)
        else:
            standing.pop()
    if len(standing) < 2:
        raise ConflictError(f"the model {name} has no earlier champion to go back to")
    return standing[-2]
