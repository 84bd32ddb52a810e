"""Jobs as their users see them: add, fetch, list and cancel. `job_leases` is the workers' side."""

import re
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field
from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Row,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from vitrify.errors import InvalidInputError, NotFoundError
from vitrify.spec import Name, Spec
from vitrify.store.schema import Moment, metadata, now

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")

_ID = re.compile(r"j_[0-9a-f]{20}")

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    Column("api_key_id", ForeignKey("api_keys.id")),
    Column("started_at", Moment),  # of the latest attempt
    Column("finished_at", Moment),
    Column("owner", Text),  # a new token for each attempt
    Column("lease_until", Moment),
    Column("attempts", Integer, nullable=False, default=0),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer),
    Column("done_at_start", Integer, nullable=False, default=0),
    Column("stage", Text),
    Column("error", Text),
    Column("request", Text, nullable=False),
    Column("result", Text),
    Index(None, "state", "number"),
    Index(None, "kind", "number"),
)

# A job's input, kept until it ends.
job_files = Table(
    "job_files",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


class Progress(Spec):
    """How far a job has come."""

    done: int
    """Steps that are done; for a batch, feeds."""
    total: int | None
    """Steps in all, once that is known."""
    stage: str | None
    """What it is doing now."""
    time_left_s: float | None
    """An estimate from the pace so far, while it runs."""


class JobHeading(Spec):
    """Work that goes on in the background, and outlives a restart."""

    id: str
    kind: str
    state: State
    """It ends as `succeeded`, `failed` or `cancelled`."""
    progress: Progress
    created_at: datetime
    created_by: str
    """The name of the key that asked for it, or `command line`."""
    started_at: datetime | None
    """When its latest attempt began."""
    finished_at: datetime | None
    error: str | None
    """Why it failed."""


class Job(JobHeading):
    """A job, with what was asked and what came of it."""

    request: dict[str, Any]
    result: dict[str, Any] | None
    """Present once it has succeeded."""


class Paging(Spec):
    """Which part of a list of jobs to return."""

    state: State | None = None
    """Only those in this state."""
    cursor: Annotated[str, Field(max_length=64)] | None = None
    """The `next_cursor` of the page before."""
    limit: int = Field(50, ge=1, le=200)
    """The most to return."""


class JobSearch(Paging):
    """Which jobs to list."""

    kind: Name | None = None
    """Only those of this kind, such as `batch`."""


class JobPage(Spec):
    """Jobs, newest first."""

    jobs: list[JobHeading]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


def new_id() -> str:
    return f"j_{secrets.token_hex(10)}"


def add(
    connection: Connection,
    job_id: str,
    kind: str,
    request_json: str,
    *,
    by: str,
    api_key_id: int | None,
    total: int | None,
    files: Mapping[str, bytes],
) -> None:
    row = {"id": job_id, "kind": kind, "state": "queued", "request": request_json, "total": total}
    connection.execute(insert(jobs), row | {"created_by": by, "api_key_id": api_key_id})
    for name, content in files.items():
        connection.execute(insert(job_files), {"job_id": job_id, "name": name, "content": content})


def get(connection: Connection, job_id: str) -> Job:
    row = None
    if _ID.fullmatch(job_id):
        row = connection.execute(select(jobs).filter_by(id=job_id)).first()
    if row is None:
        raise NotFoundError("no job has this id")
    result = None if row.result is None else orjson.loads(row.result)
    return Job(**_heading(row), request=orjson.loads(row.request), result=result)


def file(connection: Connection, job_id: str, name: str) -> bytes | None:
    query = select(job_files.c.content).filter_by(job_id=job_id, name=name)
    content: bytes | None = connection.scalar(query)
    return content


def page(connection: Connection, search: JobSearch) -> JobPage:
    query = select(*(column for column in jobs.c if column.name not in ("request", "result")))
    query = query.filter_by(**search.model_dump(include={"kind", "state"}, exclude_none=True))
    if search.cursor is not None:
        if not _ID.fullmatch(search.cursor):
            raise InvalidInputError("not the `next_cursor` of a page", "cursor")
        last = connection.scalar(select(jobs.c.number).filter_by(id=search.cursor))
        query = query.where(jobs.c.number < (last or 0))
    rows = connection.execute(query.order_by(jobs.c.number.desc()).limit(search.limit + 1)).all()
    lines = [JobHeading(**_heading(row)) for row in rows[: search.limit]]
    return JobPage(jobs=lines, next_cursor=lines[-1].id if len(rows) > len(lines) else None)


def count(connection: Connection, state: State) -> int:
    return connection.scalar(select(func.count()).select_from(jobs).filter_by(state=state)) or 0


def end(
    connection: Connection,
    job_id: str,
    state: State,
    *,
    error: str | None = None,
    result_json: str | None = None,
) -> bool:
    """False if it had already ended."""
    change = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
    change = change.values(state=state, error=error, result=result_json, finished_at=now())
    if state == "succeeded":
        change = change.values(done=func.coalesce(jobs.c.total, jobs.c.done))
    ended = connection.execute(change.values(owner=None, lease_until=None, stage=None)).rowcount
    connection.execute(delete(job_files).filter_by(job_id=job_id))
    return bool(ended)


def _heading(row: Row[Any]) -> dict[str, Any]:
    time_left_s = None
    if row.state == "running" and row.total and row.done > row.done_at_start:
        pace_s = (now() - row.started_at).total_seconds() / (row.done - row.done_at_start)
        time_left_s = round(max(pace_s * (row.total - row.done), 0), 1)
    progress = Progress(done=row.done, total=row.total, stage=row.stage, time_left_s=time_left_s)
    plain = JobHeading.model_fields.keys() - {"progress"}
    return {name: getattr(row, name) for name in plain} | {"progress": progress}
