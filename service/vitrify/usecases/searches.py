"""Evolutionary searches that are too long for one request."""

from vitrify.formulation.request import FeedRequest, Generations, StepRequest
from vitrify.spec import Spec
from vitrify.usecases.searching import Checkpoint, task_of
from vitrify.usecases.service import Service

JOB_KIND = "search"


class SearchRequest(FeedRequest):
    """One feed, for engine `evolutionary`."""

    generations: Generations = 2000
    """How long to search."""

    def as_formulation(self) -> StepRequest:
        """What is stored with the answer, and gives that answer again."""
        return StepRequest.model_validate(dict(self) | {"engine": "evolutionary"})


class SearchResult(Spec):
    """The `result` of a search's job."""

    formulation_id: str
    """The stored answer: `/v1/formulations/{id}`."""
    status: str
    """`optimal` or `infeasible`."""
    waste_loading: float | None


def first_checkpoint(service: Service, request: SearchRequest, model_set_id: int) -> Checkpoint:
    """Refuses a wrong request now, before it is queued."""
    task_of(service.site(model_set_id), request.as_formulation())
    return Checkpoint(model_set_id)
