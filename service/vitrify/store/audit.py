"""The record of every change to datasets, models, plants and keys.

The function that makes a change writes its entry, in the same transaction. Triggers in the
database refuse to alter or delete one.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field
from sqlalchemy import JSON, Column, Connection, Integer, Table, Text, event, insert, select

from vitrify.spec import Name, Spec
from vitrify.store.caller import current_request_id
from vitrify.store.schema import Moment, metadata, now

Kind = Literal["dataset", "model", "plant", "key"]
Action = Literal[
    "create",
    "promote",
    "roll_back",
    "lift_alarm",
    "make_default",
    "retire",
    "change",
    "replace",
    "revoke",
]

audit_entries = Table(
    "audit_entries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    Column("request_id", Text),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("details", JSON, nullable=False),
)


@event.listens_for(audit_entries, "after_create")
def _refuse_changes(_table: Table, connection: Connection, **_: object) -> None:
    refusal = "'the audit log is append-only'"
    if connection.dialect.name == "sqlite":
        for change in ("update", "delete"):
            connection.exec_driver_sql(
                f"CREATE TRIGGER audit_entries_no_{change} BEFORE {change} ON audit_entries"
                f" BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        connection.exec_driver_sql(
            "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END $$"
        )
        connection.exec_driver_sql(
            "CREATE TRIGGER audit_entries_no_change BEFORE UPDATE OR DELETE OR TRUNCATE"
            " ON audit_entries EXECUTE FUNCTION refuse_audit_change()"
        )


class AuditEntry(Spec):
    """One change."""

    id: int
    """Later changes have higher ones."""
    created_at: datetime
    """When."""
    created_by: str
    """The name of a key, a user of the command line, or a part of the service."""
    request_id: str | None
    """Of the HTTP request during which it was made."""
    kind: Kind
    """What was changed."""
    name: str
    """Which one."""
    action: Action
    """What was done."""
    details: dict[str, Any]
    """Such as the version, the reason, and the objections that were overridden."""


class AuditSearch(Spec):
    """Which changes to list. All the filters given must hold."""

    kind: Kind | None = None
    """Only changes to this kind of thing."""
    name: Name | None = None
    """Only changes to what has this name."""
    created_by: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None = None
    """Only those by this author."""
    since: AwareDatetime | None = None
    """Only those made at or after this time, such as `2026-03-01T00:00:00Z`."""
    until: AwareDatetime | None = None
    """Only those made before this time."""
    cursor: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """The `next_cursor` of the page before."""
    limit: int = Field(50, ge=1, le=1000)
    """The most to return."""


class AuditPage(Spec):
    """Part of the audit log."""

    entries: list[AuditEntry]
    """Newest first."""
    next_cursor: int | None
    """Pass it as `cursor` for the next page. Null on the last."""


def record(
    connection: Connection, by: str, action: Action, kind: Kind, name: str, **details: object
) -> None:
    row = {"created_by": by, "action": action, "kind": kind, "name": name, "details": details}
    connection.execute(insert(audit_entries), row | {"request_id": current_request_id.get()})


def page(connection: Connection, search: AuditSearch) -> AuditPage:
    column = audit_entries.c
    equal_to = search.model_dump(include={"kind", "name", "created_by"}, exclude_none=True)
    query = select(audit_entries).filter_by(**equal_to)
    if search.since:
        query = query.where(column.created_at >= search.since)
    if search.until:
        query = query.where(column.created_at < search.until)
    if search.cursor:
        query = query.where(column.id < search.cursor)
    query = query.order_by(column.id.desc()).limit(search.limit + 1)
    rows = connection.execute(query).mappings().all()
    entries = [AuditEntry(**row) for row in rows[: search.limit]]
    has_more = len(rows) > len(entries)
    return AuditPage(entries=entries, next_cursor=entries[-1].id if has_more else None)
