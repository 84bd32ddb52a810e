"""Running one job to its end in this process, with no server."""

import time
from collections.abc import Callable
from contextlib import suppress

from vitrify.errors import VitrifyError
from vitrify.jobs.attempt import Attempt
from vitrify.jobs.kind import kind_named
from vitrify.jobs.queue import Order, cancel_job, get_job
from vitrify.store import job_leases
from vitrify.store.jobs import UNFINISHED, Job, Progress
from vitrify.usecases.service import Service

_LOOK_EVERY_S = 0.2


def run_job(
    service: Service, order: Order, on_progress: Callable[[Progress], object] = lambda _: None
) -> Job:
    """The job, once it has succeeded; otherwise `VitrifyError`. An interrupt cancels it."""
    kind = kind_named(order.kind)
    assert kind is not None, "a kind of job is a file in jobs/kinds/"
    with service.database.write() as connection:
        order.add(connection, None)
        lease = job_leases.take(connection, order.id)
    attempt = Attempt(service, kind, lease) if lease else None
    try:
        while (job := get_job(service, order.id)).state in UNFINISHED:
            on_progress(job.progress)
            if attempt and not attempt.ended.is_set():
                attempt.ended.wait(_LOOK_EVERY_S)
                continue
            with service.database.write() as connection:
                lease = job_leases.take(connection, order.id)
            if lease:
                attempt = Attempt(service, kind, lease)
            else:  # it has just ended, or a server on the same database has taken it over
                time.sleep(_LOOK_EVERY_S)
    except BaseException:
        with suppress(VitrifyError):
            cancel_job(service, order.id)
        raise
    finally:
        if attempt:
            attempt.stop()
    if job.state != "succeeded":
        raise VitrifyError(job.error or "the job was cancelled")
    on_progress(job.progress)
    return job
