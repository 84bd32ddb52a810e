"""Engine `gekko-full`: as `gekko`, with every surrogate written out."""

from functools import partial

from vitrify.engines.gekko.engine import solve
from vitrify.engines.named import gekko
from vitrify.engines.task import Task
from vitrify.formulation.outcome import Outcome


def answer(task: Task) -> list[Outcome]:
    return gekko.answer(task, "gekko-full", partial(solve, whole=True))


ENGINE = gekko.ENGINE._replace(answer=answer, chunk_rows=2)
