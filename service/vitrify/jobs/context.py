"""What a running job works with."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from vitrify.errors import UnavailableError
from vitrify.pool.background import LONG_TIME_LIMIT_S, BackgroundWorkers
from vitrify.pool.reporter import Reporter
from vitrify.store import job_leases, jobs
from vitrify.store.database import Connection
from vitrify.store.job_leases import Lease
from vitrify.usecases import sites
from vitrify.usecases.service import Service

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class JobStoppedError(Exception):
    """The job was cancelled or taken over, or the service is stopping. Let it pass."""


class JobContext:
    """Any thread may use it."""

    def __init__(self, service: Service, lease: Lease, folder: Path) -> None:
        self.service = service
        self.id = lease.job_id
        self.created_by = lease.created_by
        self.api_key_id = lease.api_key_id
        self.folder = folder
        """For scratch files. It goes when the attempt ends."""
        self.report = Reporter(folder / "progress")
        """Call it with `done`, `total` and `stage`, here or in a worker."""
        self.stopped = threading.Event()
        self._lease = lease
        self._workers = BackgroundWorkers(service.settings.workers, service.spares)

    def check(self) -> None:
        """Raise `JobStoppedError` if the job should not go on."""
        if self.stopped.is_set():
            raise JobStoppedError

    def file(self, name: str) -> bytes:
        with self.service.database.read() as connection:
            content = jobs.file(connection, self.id, name)
        if content is None:  # files go when their job ends
            raise JobStoppedError
        return content

    def run(
        self,
        function: Callable[..., _Result],
        *args: object,
        time_limit_s: float = LONG_TIME_LIMIT_S,
    ) -> _Result:
        """Wait for `function(*args)` in a process that gives way to live requests."""
        try:
            return self._workers.run(function, *args, time_limit_s=time_limit_s)
        except UnavailableError:
            self.check()
            raise

    def run_with_site(
        self, model_set_id: int, function: Callable[..., _Result], *args: object
    ) -> _Result:
        """As `run`, for `function(site, *args)`."""
        run: Callable[..., _Result] = self.run
        return sites.call_remotely(run, self.service.source(model_set_id), function, *args)

    def map(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item], stage: str | None = None
    ) -> list[_Result]:
        """`function` of each item, on all cores, with progress."""
        threads = ThreadPoolExecutor(self.service.settings.workers)
        try:
            futures = [threads.submit(partial(self.run, function), item) for item in items]
            results: list[_Result] = []
            for future in futures:
                self.report(len(results), len(futures), stage)
                results.append(future.result())
            return results
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def finish(
        self,
        commit: Callable[[Connection], BaseModel | Mapping[str, object]],
        *,
        catalogue: bool = False,
    ) -> None:
        """End the job with the result that `commit` returns, in one transaction with its writes.

        `catalogue` is for a `commit` that changes plants, models or keys.
        """
        database = self.service.database
        with database.write_catalogue() if catalogue else database.write() as connection:
            if not job_leases.renew(connection, self._lease, **self.report.latest()):
                raise JobStoppedError
            result_json = to_json(commit(connection), inf_nan_mode="null").decode()
            jobs.end(connection, self.id, "succeeded", result_json=result_json)

    def stop(self) -> None:
        self.stopped.set()
        self._workers.close()
