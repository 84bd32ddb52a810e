"""Engine `evolutionary`."""

from vitrify.engines.catalogue import Engine
from vitrify.engines.evolutionary.conclusion import conclude
from vitrify.engines.evolutionary.evolution import Plan, advance
from vitrify.engines.task import Task
from vitrify.extras import require
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.site import Site


def answer(task: Task) -> list[Outcome]:
    return [conclude(task, advance(task, None, Plan.of(task).generations))]


def _require(_: Site) -> None:
    require("evolutionary", "pymoo")


ENGINE = Engine(answer, _require, feeds_at_once=1, chunk_rows=1)
