"""Shares the threads and the event loop, so that the control system always finds both."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from vitrify.errors import UnavailableError
from vitrify.settings import Settings
from vitrify.store.caller import ApiKey

_SPARE_PLACES = 40
"""Beyond those of solves, so that a full queue is refused at once and the history still answers."""
_LOOKUPS_AT_ONCE = 8
_WAIT_S = 3.0
_LARGE_BODY_BYTES = 50_000
_LONGEST_PAUSE_S = 0.01
_PAUSE_S_PER_BYTE = 1e-8
_LONGEST_GIVING_WAY_S = 0.5

_Result = TypeVar("_Result")
_of_this_loop: RunVar["Lanes"] = RunVar("lanes")


class Lanes:
    """A request holds one thread at most, so a lane's places bound the threads that it takes."""

    def __init__(self, settings: Settings) -> None:
        self.places = places = settings.workers + settings.queue_limit + _SPARE_PLACES
        self._control = anyio.Semaphore(places, fast_acquire=True)
        self._others = anyio.Semaphore(places, fast_acquire=True)
        self._lookups = anyio.CapacityLimiter(_LOOKUPS_AT_ONCE)
        self._large_bodies = anyio.Lock()
        # The rest are for downloads and health checks.
        anyio.to_thread.current_default_thread_limiter().total_tokens = 2 * places + _SPARE_PLACES

    @classmethod
    def of_this_loop(cls, settings: Settings) -> "Lanes":
        lanes = _of_this_loop.get(None)
        if lanes is None:
            _of_this_loop.set(lanes := cls(settings))
        return lanes

    async def look_up(self, function: Callable[..., _Result], *args: object) -> _Result:
        """On threads that only ever look up keys."""
        with anyio.move_on_after(_WAIT_S):
            return await anyio.to_thread.run_sync(function, *args, limiter=self._lookups)
        raise UnavailableError("the database is too slow to check the key")

    @asynccontextmanager
    async def place_for(self, key: ApiKey) -> AsyncIterator[None]:
        lane = self._control if key.is_control_system else self._others
        with anyio.move_on_after(_WAIT_S) as waiting:
            await lane.acquire()
        if waiting.cancelled_caught:
            raise UnavailableError(f"{self.places} requests are under way already")
        try:
            yield
        finally:
            lane.release()

    async def turn_to_parse(self, key: ApiKey, size_bytes: int) -> None:
        """Parsing stops the whole process, so large bodies go singly, between control requests."""
        if key.is_control_system or size_bytes < _LARGE_BODY_BYTES:
            return
        async with self._large_bodies:
            # Time for a request that came during the last parse to show whose it is.
            await anyio.sleep(min(size_bytes * _PAUSE_S_PER_BYTE, _LONGEST_PAUSE_S))
            with anyio.move_on_after(_LONGEST_GIVING_WAY_S):
                while self._control.value < self.places:
                    await anyio.sleep(_LONGEST_PAUSE_S)
