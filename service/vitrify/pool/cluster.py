"""Workers on other machines, through a Dask scheduler."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

from vitrify.errors import UnavailableError, VitrifyError

_CONNECT_WITHIN_S = 10
_LOOK_EVERY_S = 0.5

_Result = TypeVar("_Result")


class Cluster:
    """Dask gives a dead worker's task to another. `stopped` ends every wait."""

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

    @property
    def size(self) -> int:
        """How many tasks its workers take at once, as of now."""
        try:
            return int(sum(self._client.nthreads().values()))
        except OSError as error:
            raise UnavailableError("the Dask scheduler was lost") from error

    def run(self, function: Callable[..., _Result], *args: object) -> _Result:
        from distributed import KilledWorker

        try:
            # As one object, so that Dask does not search the arguments for keys of its own.
            future = self._client.submit(partial(function, *args), pure=False)
            done = threading.Event()
            future.add_done_callback(lambda _: done.set())
            while not done.wait(_LOOK_EVERY_S):
                if self._stopped.is_set() or self._client.status != "running":
                    raise CancelledError
            result: _Result = future.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise UnavailableError("the Dask cluster did not finish the work") from error
        return result

    def close(self) -> None:
        self._client.close()
