"""Heavy work that a caller waits for, kept out of the way of live requests."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from vitrify.errors import UnavailableError
from vitrify.pool.background import BackgroundWorkers
from vitrify.usecases.service import Service

TIME_LIMIT_S = 120.0
_MOST_AT_ONCE = 4

_Result = TypeVar("_Result")
_places = threading.BoundedSemaphore(_MOST_AT_ONCE)


def run_aside(service: Service, function: Callable[..., _Result], *args: object) -> _Result:
    """In a server, in a process of its own at the lowest priority; on the command line, here."""
    if service.pool is None:
        return function(*args)
    if not _places.acquire(blocking=False):
        raise UnavailableError(f"{_MOST_AT_ONCE} changes to the registry are under way already")
    try:
        with closing(BackgroundWorkers(1)) as workers:
            return workers.run(function, *args, time_limit_s=TIME_LIMIT_S)
    finally:
        _places.release()
