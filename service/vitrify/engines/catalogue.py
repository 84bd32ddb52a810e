"""What an engine is, where the engines are found, and the choice among them."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from vitrify.engines.task import Task
from vitrify.errors import InvalidInputError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site


class Engine(NamedTuple):
    answer: Callable[[Task], list[Outcome]]
    require: Callable[[Site], None]
    """Raises `InvalidInputError` if it cannot take these models, or is not installed."""
    feeds_at_once: int
    """The most in one task. Tasks share the time limit."""
    chunk_rows: int
    """The feeds of a batch that are stored together: few enough to solve again after a crash."""


@cache
def engine_named(name: str) -> Engine:
    module = importlib.import_module(f"vitrify.engines.named.{name.replace('-', '_')}")
    engine: Engine = module.ENGINE
    return engine


def choose_engine(site: Site, options: Options, *, for_batch: bool = False) -> str:
    """The name of the engine asked for, or else of the first that fits the models."""
    if not (name := options.engine_asked):
        if site.smooth:
            return "sqp" if for_batch else "gekko"
        with suppress(InvalidInputError):
            engine_named("mip").require(site)
            return "mip"
        name = "evolutionary"
    engine_named(name).require(site)
    return name
