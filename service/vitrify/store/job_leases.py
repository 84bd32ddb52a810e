"""Who runs a job. An owner renews its lease; once that runs out, anyone may take the job over.

Clocks decide only when a job is taken over. The owner's token alone decides who may finish it.
"""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, or_, select, update

from vitrify.store.jobs import UNFINISHED, jobs
from vitrify.store.schema import now

LEASE = timedelta(seconds=5)

_OPEN = (
    select(*jobs.c["id", "kind", "lease_until"])
    .where(jobs.c.state.in_(UNFINISHED))
    .order_by(jobs.c.number)
)


class OpenJob(NamedTuple):
    id: str
    kind: str
    is_free: bool


@dataclass(frozen=True)
class Lease:
    job_id: str
    owner: str | None
    """None for an instance that only assists the owner."""
    kind: str
    request_json: str
    created_by: str
    api_key_id: int | None
    attempts: int


def open_jobs(connection: Connection) -> list[OpenJob]:
    """Oldest first."""
    return [
        OpenJob(row.id, row.kind, row.lease_until is None or row.lease_until < now())
        for row in connection.execute(_OPEN)
    ]


def take(connection: Connection, job_id: str) -> Lease | None:
    """Become the owner, unless the job has a living one or has ended."""
    owner, moment = secrets.token_hex(8), now()
    is_free = or_(jobs.c.lease_until.is_(None), jobs.c.lease_until < moment)
    change = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED), is_free)
    change = change.values(state="running", owner=owner, lease_until=moment + LEASE)
    change = change.values(started_at=moment, done_at_start=jobs.c.done)
    if not connection.execute(change.values(attempts=jobs.c.attempts + 1)).rowcount:
        return None
    return view(connection, job_id, owner)


def view(connection: Connection, job_id: str, owner: str | None = None) -> Lease:
    columns = jobs.c["kind", "request", "created_by", "api_key_id", "attempts"]
    return Lease(job_id, owner, *connection.execute(select(*columns).filter_by(id=job_id)).one())


def holds(connection: Connection, lease: Lease) -> bool:
    return connection.scalar(select(jobs.c.number).where(_held(lease))) is not None


def renew(connection: Connection, lease: Lease, **progress: int | str | None) -> bool:
    """False if the lease is lost. If not, the job stays locked until the transaction ends."""
    change = update(jobs).where(_held(lease)).values(lease_until=now() + LEASE, **progress)
    return bool(connection.execute(change).rowcount)


def advance(connection: Connection, job_id: str, steps: int) -> bool:
    """Count steps that are stored for good, and lock the job. False if it has ended.

    Earlier attempts are forgiven, since a job that gets on is not what keeps killing its owner.
    """
    change = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
    return bool(connection.execute(change.values(done=jobs.c.done + steps, attempts=1)).rowcount)


def give_back(connection: Connection, lease: Lease, *, counts_as_attempt: bool) -> None:
    attempts = jobs.c.attempts - (0 if counts_as_attempt else 1)
    change = update(jobs).where(_held(lease))
    connection.execute(
        change.values(state="queued", owner=None, lease_until=None, attempts=attempts)
    )


def _held(lease: Lease) -> ColumnElement[bool]:
    running = and_(jobs.c.id == lease.job_id, jobs.c.state == "running")
    return running if lease.owner is None else and_(running, jobs.c.owner == lease.owner)
