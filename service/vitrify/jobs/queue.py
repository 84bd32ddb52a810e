"""Asking for a job, following it, and cancelling it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from vitrify.errors import ConflictError, UnavailableError
from vitrify.store import idempotency, jobs
from vitrify.store.database import Connection
from vitrify.store.idempotency import Claim
from vitrify.store.jobs import Job, JobPage, JobSearch
from vitrify.store.keys import ApiKey
from vitrify.usecases.idempotency import Once, once
from vitrify.usecases.service import Service

COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Order:
    """A job that is yet to be stored."""

    kind: str
    request: BaseModel
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Input that the job reads with `context.file`. It is kept until the job ends."""
    total: int | None = None
    id: str = field(default_factory=jobs.new_id)
    prepare: Callable[[Connection], object] | None = None
    """Further writes, for the transaction that adds the job."""

    def add(self, connection: Connection, caller: ApiKey | None) -> None:
        jobs.add(
            connection,
            self.id,
            self.kind,
            self.request.model_dump_json(exclude_unset=True),
            by=caller.name if caller else COMMAND_LINE,
            api_key_id=caller.id if caller else None,
            total=self.total,
            files=self.files,
        )
        if self.prepare:
            self.prepare(connection)


def submit(
    service: Service, order: Order, caller: ApiKey | None, idempotency_key: str | None = None
) -> Once[Job]:
    """Queue a job, for whichever instance has room first."""

    def make(claim: Claim | None) -> Job:
        with service.database.write_catalogue() as connection:  # so that the count stands
            require_room(service, connection)
            order.add(connection, caller)
            if claim:
                idempotency.add(connection, claim, order.id)
            job = jobs.get(connection, order.id)
        service.jobs_changed.set()
        return job

    digests = sorted(hashlib.sha256(content).hexdigest() for content in order.files.values())
    operation = " ".join([order.kind, *digests])
    return once(service, caller, idempotency_key, operation, order.request, make, get_job)


def require_room(service: Service, connection: Connection) -> None:
    if jobs.count(connection, "queued") >= (limit := service.settings.job_limit):
        raise UnavailableError(f"{limit} jobs are waiting already; cancel some, or try later")


def get_job(service: Service, job_id: str) -> Job:
    with service.database.read() as connection:
        return jobs.get(connection, job_id)


def list_jobs(service: Service, search: JobSearch) -> JobPage:
    with service.database.read() as connection:
        return jobs.page(connection, search)


def cancel_job(service: Service, job_id: str) -> Job:
    """From this moment the job can store nothing, and its local workers end within a second."""
    get_job(service, job_id)
    with service.database.write() as connection:
        jobs.end(connection, job_id, "cancelled")
        job = jobs.get(connection, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"the job has already {job.state}")
    return job
