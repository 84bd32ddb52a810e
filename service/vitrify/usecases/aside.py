"""Heavy work that a caller waits for, kept out of the way of live requests."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Protocol, TypeVar

from vitrify.errors import UnavailableError
from vitrify.pool.background import LONG_TIME_LIMIT_S, BackgroundWorkers
from vitrify.usecases.service import Service, call_here

TIME_LIMIT_S = 120.0
_MOST_AT_ONCE = 8

_Result = TypeVar("_Result")
_places = threading.BoundedSemaphore(_MOST_AT_ONCE)


class Call(Protocol):
    """Waits for `function(*args)`, wherever that runs."""

    def __call__(self, function: Callable[..., _Result], *args: object) -> _Result: ...


@contextmanager
def aside(
    service: Service, *, is_light: bool = False, time_limit_s: float = LONG_TIME_LIMIT_S
) -> Iterator[Call]:
    """In a server, a process of low priority; on the command line, this one."""
    if service.pool is None or is_light:
        yield call_here
        return
    if not _places.acquire(blocking=False):
        raise UnavailableError(f"{_MOST_AT_ONCE} uploads, downloads or checks are under way")
    try:
        with closing(BackgroundWorkers(1, service.spares)) as workers:
            yield partial(workers.run, time_limit_s=time_limit_s)
    finally:
        _places.release()


def run_aside(service: Service, function: Callable[..., _Result], *args: object) -> _Result:
    with aside(service, time_limit_s=TIME_LIMIT_S) as run:
        return run(function, *args)
