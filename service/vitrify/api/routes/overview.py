"""`/v1/overview`: what the dashboard's first page shows."""

from collections import Counter
from typing import Annotated

from fastapi import Query, Request, Response

from vitrify.api.context import TheMetrics, TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.metrics import Metrics
from vitrify.api.problems import documented
from vitrify.errors import UnavailableError
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.spec import Name, Spec
from vitrify.usecases import overview as usecase

router = guarded_router("operations")

_FORMULATING = ("/v1/optimize", "/v1/formulations/{id}/corrections")


class Traffic(Spec):
    """Requests to formulate or correct one feed, since this instance started."""

    requests: int
    failures: int
    """Those answered with a 5xx."""
    answered_within_s: list[tuple[float, int]]
    """Times, rising, and how many requests were answered within each."""


class Overview(Spec):
    """The state of this instance, and of one plant."""

    not_ready: str | None
    """Why `/readyz` would fail; null if it would pass."""
    traffic: Traffic
    backlog: usecase.Backlog
    recent: usecase.Recent
    alarms: list[AlarmNotice]
    """The drift alarms that widened the models that serve the plant, or stand against them."""


@router.get("/overview", response_model=Overview, responses=documented(409))
def get_overview(
    request: Request,
    service: TheService,
    metrics: TheMetrics,
    plant: Annotated[Name | None, Query(description="The default plant, if left out.")] = None,
    last: Annotated[int, Query(ge=1, le=1000, description="How many formulations.")] = 200,
) -> Response:
    """Health, traffic, waiting work and alarms, with the latest live loadings and limits."""
    not_ready = None
    try:
        request.app.state.readiness.require()
    except UnavailableError as error:
        not_ready = str(error)
    overview = Overview(
        not_ready=not_ready,
        traffic=_traffic(metrics),
        backlog=usecase.backlog(service),
        recent=usecase.recent(service, plant, last),
        alarms=usecase.alarms(service, plant),
    )
    return reply(overview)


def _traffic(metrics: Metrics) -> Traffic:
    requests = failures = 0
    within: Counter[float] = Counter()
    for family in (*metrics.requests.collect(), *metrics.duration.collect()):
        for name, labels, value, *_ in family.samples:
            if labels["route"] not in _FORMULATING:
                continue
            if name.endswith("_total"):
                requests += int(value)
                failures += int(value) if labels["status"].startswith("5") else 0
            elif name.endswith("_bucket") and labels["le"] != "+Inf":
                within[float(labels["le"])] += int(value)
    return Traffic(requests=requests, failures=failures, answered_within_s=sorted(within.items()))
