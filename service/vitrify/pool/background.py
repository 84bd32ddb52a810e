"""Workers for one piece of background work: started when first needed, and killed with it."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from vitrify.errors import UnavailableError, VitrifyError
from vitrify.pool.workers import WorkerPool

LONG_TIME_LIMIT_S = 6 * 3600.0

_Result = TypeVar("_Result")


class TimeLimitError(VitrifyError):
    """No fault of the caller. A job is not tried again after it: a retry would take as long."""


class BackgroundWorkers:
    """Up to `most` processes. With `give_way`, they leave the CPU to live requests.

    Each job has its own, so the operating system shares the cores fairly between jobs.
    """

    def __init__(self, most: int, *, give_way: bool = True) -> None:
        self._give_way = give_way
        self._room = threading.Semaphore(most)
        self._lock = threading.Lock()
        self._started: list[WorkerPool] = []
        self._idle: list[WorkerPool] = []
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
                if time.monotonic() - started >= time_limit_s:
                    raise TimeLimitError(str(error)) from None
                raise
            finally:
                self._idle.append(worker)

    def close(self) -> None:
        """Calls under way raise `UnavailableError` at once."""
        with self._lock:
            self._closed = True
        for worker in self._started:
            worker.close(grace_s=0)

    def _take(self) -> WorkerPool:
        with self._lock:
            if self._closed:
                raise UnavailableError("the work was stopped")
            if self._idle:
                return self._idle.pop()
            worker = WorkerPool(1, 1, background=self._give_way)
            worker.start()
            self._started.append(worker)
            return worker
