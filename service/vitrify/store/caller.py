"""For whom the running code works. It follows a request into its threads, but not into jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Role = Literal["read_only", "control_system", "scientist", "admin"]


@dataclass(frozen=True)
class ApiKey:
    id: int
    name: str
    role: Role
    allow_simulated: bool = False

    @property
    def is_control_system(self) -> bool:
        return self.role == "control_system"

    @property
    def may_use_simulated(self) -> bool:
        return self.allow_simulated or not self.is_control_system

    @property
    def purpose(self) -> Literal["live", "planning"]:
        """Of the single feeds that it formulates."""
        return "live" if self.role in ("control_system", "admin") else "planning"


current_key: ContextVar[ApiKey | None] = ContextVar("current_key", default=None)
"""None on the command line, and in the service's own work."""

current_request_id: ContextVar[str | None] = ContextVar("current_request_id", default=None)


@contextmanager
def acting_for(key: ApiKey | None) -> Iterator[None]:
    token = current_key.set(key)
    try:
        yield
    finally:
        current_key.reset(token)


def is_for_control_system() -> bool:
    key = current_key.get()
    return key is not None and key.is_control_system
