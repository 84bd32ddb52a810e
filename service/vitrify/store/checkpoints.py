"""What a job keeps so as to go on after a crash. It goes when the job ends."""

from sqlalchemy import Connection, delete, insert

from vitrify.store import job_leases, jobs
from vitrify.store.jobs import job_files

_NAME = "checkpoint"


def read(connection: Connection, job_id: str) -> bytes | None:
    return jobs.file(connection, job_id, _NAME)


def replace(connection: Connection, job_id: str, content: bytes) -> None:
    """Nothing is kept for a job that has ended."""
    if job_leases.advance(connection, job_id, 0):
        connection.execute(delete(job_files).filter_by(job_id=job_id, name=_NAME))
        connection.execute(insert(job_files), {"job_id": job_id, "name": _NAME, "content": content})
