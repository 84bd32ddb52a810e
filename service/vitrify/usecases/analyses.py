"""Questions about a stored formulation, answered by the plant and model versions that made it."""

from vitrify.analysis.explanation import Explanation
from vitrify.analysis.flexibility import Flexibility, FlexibilityRequest
from vitrify.analysis.monte_carlo import MonteCarlo, MonteCarloRequest
from vitrify.errors import ConflictError
from vitrify.usecases import tasks
from vitrify.usecases.links import stored_with_feed
from vitrify.usecases.service import Service


def explain(service: Service, formulation_id: str) -> Explanation:
    stored = stored_with_feed(service, formulation_id)
    return service.run(stored.model_set_id, tasks.explain, stored.request)


def flexibility(service: Service, formulation_id: str, request: FlexibilityRequest) -> Flexibility:
    stored = stored_with_feed(service, formulation_id)
    return service.run(
        stored.model_set_id, tasks.flexibility, stored.request, stored.outcome.batch, request
    )


def monte_carlo(service: Service, formulation_id: str, request: MonteCarloRequest) -> MonteCarlo:
    stored = stored_with_feed(service, formulation_id)
    if stored.outcome.batch is None:
        raise ConflictError("this formulation has no recipe to simulate")
    return service.run(
        stored.model_set_id, tasks.simulate, stored.request, stored.outcome.batch, request.samples
    )
