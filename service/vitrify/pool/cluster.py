"""Workers on other machines, through a Dask scheduler."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from vitrify.errors import UnavailableError, VitrifyError

_CONNECT_WITHIN_S = 10
_LOOK_EVERY_S = 0.5

_Result = TypeVar("_Result")


class Cluster:
    """Dask gives a dead worker's task to another.

    `stopped` ends every wait, but not a task that a worker has begun: Dask cannot interrupt one.
    """

    def __init__(self, address: str, stopped: threading.Event) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise VitrifyError("VITRIFY_DASK_SCHEDULER needs `vitrify[dask]` installed") from None
        self._stopped = stopped
        connect: Callable[..., Any] = Client  # which has no annotations
        try:
            self._client = connect(address, timeout=_CONNECT_WITHIN_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UnavailableError("the Dask scheduler cannot be reached") from error
        # Its futures are done once the result is here. Dask's own are done while a worker still
        # holds it, and then block for good if that worker was the last.
        self._executor = self._client.get_executor(pure=False)

    @property
    def size(self) -> int:
        """How many tasks its workers take at once, as of now."""
        with self._faults_as_unavailable():
            return int(sum(self._client.nthreads().values()))

    def run(self, function: Callable[..., _Result], *args: object) -> _Result:
        with self._faults_as_unavailable():
            # As one object, so that Dask does not search the arguments for keys of its own.
            future: Future[_Result] = self._executor.submit(partial(function, *args))
            while not wait([future], _LOOK_EVERY_S).done:
                if self._stopped.is_set() or self._client.status != "running":
                    raise CancelledError
            return future.result()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _faults_as_unavailable(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except Exception as error:
            is_lost = self._client.status != "running"  # it then raises errors of many kinds
            if is_lost or isinstance(error, CancelledError | KilledWorker | OSError):
                raise UnavailableError("the Dask cluster did not finish the work") from error
            raise
