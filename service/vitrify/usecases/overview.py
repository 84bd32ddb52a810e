"""What a plant's latest live formulations add up to."""

from collections import Counter
from datetime import datetime

from vitrify.formulation.outcome import Status
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.learning.recalibration import widening_of
from vitrify.spec import Spec
from vitrify.store import drift, jobs, outcomes
from vitrify.usecases.service import Service

_ROLL_BACK = (
    "The alarm has been lifted, but someone has put its wider version into service: roll the model"
    " back, or promote another version."
)


class LoadingPoint(Spec):
    """One live formulation."""

    id: str
    created_at: datetime
    feed_id: str | None
    waste_loading: float | None
    """Null if there is no recipe."""


class Recent(Spec):
    """A plant's latest live formulations."""

    plant: str
    simulated: bool
    """True if they, or the plant as it serves now, rest on simulated data."""
    points: list[LoadingPoint]
    """Oldest first."""
    statuses: dict[Status, int]
    """How many of them ended in each way."""
    binding: dict[str, int]
    """How many of the recipes reach each limit, most first."""
    conflicts: dict[str, int]
    """How many of the infeasible feeds each limit stands in the way of, most first."""


class Backlog(Spec):
    """Work that is not done yet."""

    requests_waiting: int
    """For a worker of this instance."""
    queue_limit: int
    """Past this many, a request is refused."""
    workers: int
    jobs_running: int
    jobs_queued: int


def recent(service: Service, plant: str | None, count: int) -> Recent:
    serving = service.site(service.serving_set_id(plant))
    search = outcomes.Search(plant=serving.plant.name, purpose="live", limit=count)
    with service.database.read() as connection:
        results = outcomes.latest(connection, search)

    def limits(status: Status) -> dict[str, int]:
        ended_so = (result.outcome for result in results if result.outcome.status == status)
        return dict(Counter(name for outcome in ended_so for name in outcome.limits).most_common())

    points = [
        LoadingPoint(
            id=result.id,
            created_at=result.created_at,
            feed_id=result.feed_id,
            waste_loading=result.outcome.batch.waste_loading if result.outcome.batch else None,
        )
        for result in results
    ]
    return Recent(
        plant=serving.plant.name,
        simulated=serving.simulated or any(result.simulated for result in results),
        points=points,
        statuses=Counter(result.outcome.status for result in results),
        binding=limits("optimal"),
        conflicts=limits("infeasible"),
    )


def alarms(service: Service, plant: str | None) -> list[AlarmNotice]:
    """Those that widened what serves the plant now, and those that stand against it."""
    site, notices = service.site(service.serving_set_id(plant)), []
    with service.database.read() as connection:
        for name, served in site.models.items():
            own = drift.alarms(connection, model=served.name)
            behind = drift.widenings(own, served.version)
            for alarm in behind:
                notice = alarm.widening_notice(name)
                lifted = notice.model_copy(update={"remedy": _ROLL_BACK})
                notices.append(lifted if alarm.lifted_at else notice)
            if (standing := drift.standing_alarm(own, served.version)) and standing not in behind:
                notices.append(standing.notice(name, served.version, widening_of(served.model)))
    return notices


def backlog(service: Service) -> Backlog:
    with service.database.read() as connection:
        running, queued = jobs.count(connection, "running"), jobs.count(connection, "queued")
    return Backlog(
        requests_waiting=service.pool.queue_depth if service.pool else 0,
        queue_limit=service.settings.queue_limit,
        workers=service.settings.workers,
        jobs_running=running,
        jobs_queued=queued,
    )
