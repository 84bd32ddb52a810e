"""What a worker does for a long evolutionary search, and the checkpoint between its turns."""

import math
from typing import NamedTuple, Self

import numpy as np
from safetensors import numpy as safetensors

from vitrify.engines.catalogue import choose_engine
from vitrify.engines.evolutionary.conclusion import conclude
from vitrify.engines.evolutionary.evolution import EPOCH, State, advance
from vitrify.engines.task import Brief, Task
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import FeedRequest
from vitrify.formulation.site import Site
from vitrify.usecases.tasks import as_answer


class Checkpoint(NamedTuple):
    """Stored as plain arrays, so that it opens under any release of pymoo, and can run no code."""

    model_set_id: int
    """The plant and model versions that the search began with, and keeps."""
    state: State | None = None

    def to_bytes(self) -> bytes:
        fields = {"model_set_id": self.model_set_id} | (self.state._asdict() if self.state else {})
        return safetensors.save({name: np.array(own, order="C") for name, own in fields.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = safetensors.load(content)
        model_set_id = int(arrays.pop("model_set_id"))
        if not arrays:
            return cls(model_set_id)
        return cls(model_set_id, State(int(arrays.pop("generation")), **arrays))


def task_of(site: Site, request: FeedRequest) -> Task:
    """Raises `InvalidInputError` for a request that cannot be searched."""
    choose_engine(site, request)
    brief = Brief.of(site, request)
    return brief.task([request.feed], [brief.vessel.read(request.feed)], math.inf)


def run_epoch(site: Site, request: FeedRequest, state: State | None, last: int) -> State:
    until = min((state.generation if state else 0) + EPOCH, last)
    return advance(task_of(site, request), state, until)


def finish(site: Site, request: FeedRequest, state: State) -> Outcome:
    return as_answer(site, request, conclude(task_of(site, request), state))
