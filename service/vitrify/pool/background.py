"""Workers for background work: started when first needed, and killed if it is stopped."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from vitrify.errors import UnavailableError, VitrifyError
from vitrify.pool.workers import WorkerPool

LONG_TIME_LIMIT_S = 6 * 3600.0
_MOST_SPARES = 2
_BRIEF_S = 60.0
"""A longer call may leave much memory behind, and beside it a worker's start costs nothing."""

_Result = TypeVar("_Result")


class TimeLimitError(VitrifyError):
    """No fault of the caller. A job is not tried again after it: a retry would take as long."""


class Spares:
    """A server's idle workers of low priority. A new one spends half a second on its imports."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[WorkerPool] = []
        self._room = _MOST_SPARES

    def take(self) -> WorkerPool | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def keep(self, worker: WorkerPool) -> bool:
        """False if there is no room for it."""
        with self._lock:
            if has_room := len(self._idle) < self._room:
                self._idle.append(worker)
        return has_room

    def close(self) -> None:
        with self._lock:
            self._room = 0
        while worker := self.take():
            worker.close(grace_s=0)


class BackgroundWorkers:
    """Up to `most` processes. In a server, which has `spares`, they give way to live requests.

    Each job has its own, so the operating system shares the cores fairly between jobs.
    """

    def __init__(self, most: int, spares: Spares | None = None) -> None:
        self._spares = spares
        self._room = threading.Semaphore(most)
        self._lock = threading.Lock()
        self._taken: list[WorkerPool] = []
        self._idle: list[WorkerPool] = []
        self._worn: set[WorkerPool] = set()
        self._closed = False

    def run(
        self,
        function: Callable[..., _Result],
        *args: object,
        time_limit_s: float = LONG_TIME_LIMIT_S,
    ) -> _Result:
        """Wait for `function(*args)`. Several threads may call this at once."""
        with self._room:
            worker, started = self._take(), time.monotonic()
            try:
                return worker.submit(function, *args, timeout_s=time_limit_s).result()
            except UnavailableError as error:
                self._worn.add(worker)  # it may still be at work
                if time.monotonic() - started >= time_limit_s:
                    raise TimeLimitError(str(error)) from None
                raise
            finally:
                if time.monotonic() - started > _BRIEF_S:
                    self._worn.add(worker)
                self._idle.append(worker)

    def close(self) -> None:
        """Calls under way raise `UnavailableError` at once."""
        with self._lock:
            self._closed = True
            taken, self._taken, fit = self._taken, [], set(self._idle) - self._worn
        for worker in taken:
            if not (self._spares and worker in fit and self._spares.keep(worker)):
                worker.close(grace_s=0)

    def _take(self) -> WorkerPool:
        with self._lock:
            if self._closed:
                raise UnavailableError("the work was stopped")
            if self._idle:
                return self._idle.pop()
            if not (worker := self._spares and self._spares.take()):
                worker = WorkerPool(1, 1, background=self._spares is not None)
                worker.start()
            self._taken.append(worker)
            return worker
