"""Questions that store nothing. A stored feed is judged by the versions that formulated it."""

import time

from vitrify.analysis import trade_offs
from vitrify.analysis.explanation import Explanation
from vitrify.analysis.flexibility import Flexibility, FlexibilityRequest
from vitrify.analysis.monte_carlo import MonteCarlo, MonteCarloRequest
from vitrify.errors import ConflictError
from vitrify.formulation import prediction
from vitrify.formulation.prediction import PredictRequest
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.store import outcomes
from vitrify.usecases import tasks
from vitrify.usecases.service import Service
from vitrify.usecases.steps.heels import with_heel


class Predictions(prediction.Predictions):
    """A prediction for each glass, in order."""

    alarms: list[AlarmNotice]
    """The drift alarms that have widened the models' intervals."""


def predict(service: Service, request: PredictRequest) -> str:
    """`Predictions`, as JSON."""
    model_set_id = service.serving_set_id(request.plant)
    alarms = [alarm.model_dump(mode="json") for alarm in service.source(model_set_id).alarms]
    return service.run(model_set_id, tasks.predict_as_json, request, {"alarms": alarms})


def explain(service: Service, formulation_id: str) -> Explanation:
    stored = _solved(service, formulation_id)
    deadline = time.monotonic() + service.settings.time_limit_s
    return service.run(stored.model_set_id, tasks.until, deadline, tasks.explain, stored.request)


def flexibility(service: Service, formulation_id: str, request: FlexibilityRequest) -> Flexibility:
    stored = _solved(service, formulation_id)
    deadline = time.monotonic() + service.settings.time_limit_s
    return service.run(
        stored.model_set_id,
        tasks.until,
        deadline,
        tasks.flexibility,
        stored.request,
        stored.outcome.batch,
        request,
    )


def trade_off(service: Service, request: trade_offs.TradeOffRequest) -> trade_offs.TradeOff:
    model_set_id = service.serving_set_id(request.plant)
    request = with_heel(service, request, model_set_id)
    deadline = time.monotonic() + service.settings.time_limit_s
    return service.run(model_set_id, tasks.until, deadline, trade_offs.trade_off, request)


def monte_carlo(service: Service, formulation_id: str, request: MonteCarloRequest) -> MonteCarlo:
    stored = _solved(service, formulation_id)
    if stored.outcome.batch is None:
        raise ConflictError("this formulation has no recipe to simulate")
    return service.run(
        stored.model_set_id, tasks.simulate, stored.request, stored.outcome.batch, request.samples
    )


def _solved(service: Service, formulation_id: str) -> outcomes.StoredOutcome:
    """Whether or not it had a recipe."""
    with service.database.read() as connection:
        stored = outcomes.get(connection, formulation_id)
    if stored.outcome.status not in ("optimal", "infeasible"):
        raise ConflictError(f"this row of a batch was not solved: {stored.outcome.message}")
    return stored
