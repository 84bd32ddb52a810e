"""What workers compute. Kept apart from the use cases, so that a worker imports no SQL."""

from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.request import OptimizeRequest
from vitrify.formulation.site import Site


def solve_one(site: Site, request: OptimizeRequest, time_limit_s: float) -> Outcome:
    """An optimal or infeasible outcome. Anything else is no answer, and is raised."""
    from vitrify.engines.formulate import formulate

    (outcome,) = formulate(site, [request.feed], request, time_limit_s)
    if outcome.status == "invalid":
        raise InvalidInputError(outcome.message, outcome.field)
    if outcome.status == "failed":
        raise UnavailableError(outcome.message)
    return outcome


def predict_as_json(site: Site, request: PredictRequest) -> str:
    """Text crosses between processes far faster than thousands of small objects."""
    return predict(site, request).model_dump_json()
