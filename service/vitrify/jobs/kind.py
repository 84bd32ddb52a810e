"""What a kind of job is, and where the kinds are found."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from vitrify.jobs import kinds
from vitrify.jobs.context import JobContext

_Request = TypeVar("_Request", bound=BaseModel)


@dataclass(frozen=True)
class Kind(Generic[_Request]):
    request: type[_Request]
    run: Callable[[JobContext, _Request], None]
    at_once: int = 1
    """How many one instance runs at a time. Kinds never wait for one another."""
    assist: Callable[[JobContext, _Request], None] | None = None
    """What other instances do for a job while it runs, if its work can be shared."""


@cache
def kind_named(name: str) -> Kind[Any] | None:
    """None for a kind that only a later release knows."""
    if name not in (module.name for module in pkgutil.iter_modules(kinds.__path__)):
        return None
    kind: Kind[Any] = importlib.import_module(f"{kinds.__name__}.{name}").KIND
    return kind
