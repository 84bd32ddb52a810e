"""What workers compute. Kept apart from the use cases, so that a worker imports no SQL."""

from vitrify.analysis import explanation, monte_carlo
from vitrify.analysis import flexibility as drift
from vitrify.analysis.case import Case
from vitrify.analysis.conflict import smallest_conflict
from vitrify.engines.formulate import formulate, require_answer
from vitrify.formulation.outcome import Batch, Outcome
from vitrify.formulation.prediction import PredictRequest, predict
from vitrify.formulation.request import OptimizeRequest
from vitrify.formulation.site import Site


def solve_one(site: Site, request: OptimizeRequest, time_limit_s: float) -> Outcome:
    return as_answer(site, request, formulate(site, [request.feed], request, time_limit_s)[0])


def as_answer(site: Site, request: OptimizeRequest, outcome: Outcome) -> Outcome:
    """A recipe, or a conflict with its smallest set of limits. Anything else is raised."""
    if require_answer(outcome).status == "infeasible" and site.smooth:
        outcome.smallest_conflict = smallest_conflict(Case.of(site, request))
    return outcome


def predict_as_json(site: Site, request: PredictRequest) -> str:
    """Text crosses between processes far faster than thousands of small objects."""
    return predict(site, request).model_dump_json()


def explain(site: Site, request: OptimizeRequest) -> explanation.Explanation:
    return explanation.explain(Case.of(site, request))


def flexibility(
    site: Site, request: OptimizeRequest, batch: Batch | None, question: drift.FlexibilityRequest
) -> drift.Flexibility:
    return drift.flexibility(Case.of(site, request), batch, question)


def simulate(
    site: Site, request: OptimizeRequest, batch: Batch, samples: int
) -> monte_carlo.MonteCarlo:
    return monte_carlo.simulate(Case.of(site, request), batch, samples)
