"""One attempt at a job: its thread, its lease, and what is stored if it does not succeed."""

import logging
import threading
from contextlib import ExitStack, suppress
from typing import Any

from vitrify.errors import UnavailableError, VitrifyError
from vitrify.jobs.context import JobContext, JobStoppedError
from vitrify.jobs.kind import Kind
from vitrify.pool.scratch import clear_abandoned, scratch_folder
from vitrify.store import job_leases, jobs
from vitrify.store.job_leases import Lease
from vitrify.tables.documents import printable
from vitrify.usecases.service import Service

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
MOST_TAKEOVERS = 8
"""More, because a service seldom dies of its job: the heavy work is in the workers."""
_RENEW_EVERY_S = 0.5
_STOP_WITHIN_S = 10.0


class Attempt:
    """Starts at once."""

    def __init__(self, service: Service, kind: Kind[Any], lease: Lease) -> None:
        self.lease = lease
        self.ended = threading.Event()
        self._service = service
        self._kind = kind
        clear_abandoned()  # such as that of the job's last owner
        self._cleanup = ExitStack()
        folder = self._cleanup.enter_context(scratch_folder("job"))
        self._context = JobContext(service, lease, folder)
        for target in (self._work, self._keep_lease):
            threading.Thread(target=target, name=f"job-{lease.kind}", daemon=True).start()

    def stop(self) -> None:
        """Unless the job has ended, it goes back to the queue."""
        self._context.stop()
        self.ended.wait(_STOP_WITHIN_S)

    def _work(self) -> None:
        try:
            with suppress(UnavailableError):  # with no database, the lease just runs out
                self._run_and_record()
        finally:
            self._context.stop()
            self._cleanup.close()
            self.ended.set()
            self._service.jobs_changed.set()

    def _run_and_record(self) -> None:
        kind, lease = self._kind, self.lease
        if lease.owner and lease.attempts > MOST_TAKEOVERS:
            self._fail(f"the service died during each of {MOST_TAKEOVERS} attempts")
            return
        try:
            run = kind.assist if kind.assist and not lease.owner else kind.run
            run(self._context, kind.request.model_validate_json(lease.request_json))
        except JobStoppedError:
            self._give_back(counts_as_attempt=False)
        except UnavailableError as error:
            if lease.attempts < MOST_ATTEMPTS:
                self._give_back(counts_as_attempt=True)
            else:
                self._fail(f"{error}, in the last of {MOST_ATTEMPTS} attempts")
        except VitrifyError as error:
            self._fail(str(error))
        except Exception:
            logger.exception("Job %s failed", lease.job_id)
            self._fail("a fault in the service; its log has the details")

    def _give_back(self, *, counts_as_attempt: bool) -> None:
        if self.lease.owner:
            with self._service.database.write() as connection:
                job_leases.give_back(connection, self.lease, counts_as_attempt=counts_as_attempt)

    def _fail(self, cause: str) -> None:
        if self.lease.owner:
            with self._service.database.write() as connection:
                if job_leases.renew(connection, self.lease):
                    jobs.end(connection, self.lease.job_id, "failed", error=printable(cause))

    def _keep_lease(self) -> None:
        while not self._context.stopped.wait(_RENEW_EVERY_S):
            with suppress(UnavailableError):
                if not self._renew():
                    self._context.stop()

    def _renew(self) -> bool:
        if not self.lease.owner:
            with self._service.database.read() as connection:
                return job_leases.holds(connection, self.lease)
        with self._service.database.write() as connection:
            return job_leases.renew(connection, self.lease, **self._context.report.latest())
