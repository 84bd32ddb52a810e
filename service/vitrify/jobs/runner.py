"""The part of a service that finds jobs to run: queued ones, and those whose owner has died."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from vitrify.errors import UnavailableError
from vitrify.jobs.attempt import Attempt
from vitrify.jobs.kind import kind_named
from vitrify.store import job_leases
from vitrify.store.job_leases import OpenJob
from vitrify.usecases.service import Service

logger = logging.getLogger(__name__)

_LOOK_EVERY_S = 1.0


@contextmanager
def running_jobs(service: Service) -> Iterator[None]:
    """Run jobs during the block. Those that are unfinished at its end go back to the queue."""
    runner = _Runner(service)
    thread = threading.Thread(target=runner.run, name="job-runner", daemon=True)
    thread.start()
    try:
        yield
    finally:
        runner.stopping = True
        service.jobs_changed.set()
        thread.join()


class _Runner:
    def __init__(self, service: Service) -> None:
        self.stopping = False
        self._service = service
        self._attempts: dict[str, Attempt] = {}
        self._assisted: set[str] = set()

    def run(self) -> None:
        while not self.stopping:
            try:
                self._look()
            except UnavailableError:
                pass  # the database has logged it
            except Exception:
                logger.exception("Could not start a job")
            if not self._service.jobs_changed.wait(_LOOK_EVERY_S):
                self._assisted.clear()  # so a job with nothing to share is not tried in a loop
            self._service.jobs_changed.clear()
        for attempt in self._attempts.values():
            attempt.stop()

    def _look(self) -> None:
        self._attempts = {key: own for key, own in self._attempts.items() if not own.ended.is_set()}
        with self._service.database.read() as connection:
            found = job_leases.open_jobs(connection)
        for job in sorted(found, key=lambda job: not job.is_free):
            if job.id not in self._attempts:
                self._start(job)

    def _start(self, job: OpenJob) -> None:
        kind, database = kind_named(job.kind), self._service.database
        alike = sum(attempt.lease.kind == job.kind for attempt in self._attempts.values())
        if kind is None or alike >= kind.at_once:
            return
        lease = None
        if job.is_free:
            with database.write() as connection:
                lease = job_leases.take(connection, job.id)
        elif kind.assist and not alike and job.id not in self._assisted:
            self._assisted.add(job.id)
            with database.read() as connection:
                lease = job_leases.view(connection, job.id)
        if lease:
            self._attempts[job.id] = Attempt(self._service, kind, lease)
