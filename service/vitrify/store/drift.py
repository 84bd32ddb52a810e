"""The watch on each model version, alarms, and retrainings asked for. Use `write_catalogue`."""

from dataclasses import asdict
from datetime import datetime

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from vitrify.learning.alarm_notice import REMEDY, AlarmNotice
from vitrify.learning.drift import Cause, Watch
from vitrify.learning.objection import Objection
from vitrify.spec import Spec
from vitrify.store.jobs import UNFINISHED, end, jobs
from vitrify.store.schema import Moment, metadata, now

# Running sums, so that neither a new measurement nor a dashboard reads the old ones.
drift_watches = Table(
    "drift_watches",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("watch", JSON, nullable=False),
)

# None is ever deleted, and only its lifting is added to it.
drift_alarms = Table(
    "drift_alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("plant", Text, nullable=False),
    Column("property", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("cause", Text, nullable=False),
    Column("first_number", Integer, nullable=False),
    Column("raised_by_number", Integer, nullable=False),
    Column("last_number", Integer, nullable=False),
    Column("bias", Double, nullable=False),
    Column("widened_version", Integer),
    Column("widening", Double),
    Column("threshold", Double),
    Column("lifted_at", Moment),
    Column("lifted_by", Text),
    Column("lifted_because", Text),
    Index(None, "model", "id"),
)

retrainings = Table(
    "retrainings",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("model", Text, nullable=False, index=True),
    Column("last_number", Integer, nullable=False),  # of the measurements, when it was asked for
)


class Alarm(Spec):
    """The intervals of a model version were shown not to hold."""

    id: int
    created_at: datetime
    plant: str
    property: str
    model: str
    version: int
    cause: Cause
    """`too_high`: measurements lie above the predictions."""
    first_number: int
    """The measurement with which the change seems to have begun."""
    raised_by_number: int
    """The measurement that settled it."""
    last_number: int
    """The last measurement that had arrived. The test starts afresh after it."""
    bias: float
    """The mean of measured less predicted since the change, on the modelling scale."""
    threshold: float
    """The evidence that it took, by the plant's policy at the time."""
    widened_version: int | None
    """What was promoted in its place. Null if it no longer served, or could be widened no more."""
    widening: float | None
    """How many times wider that version's intervals are than when the model was trained."""
    lifted_at: datetime | None = None
    """When a review or a correction of measurements lifted it. Null while it stands."""
    lifted_by: str | None = None
    """Who made that review or correction."""
    lifted_because: str | None = None

    def notice(self, property_name: str, version: int, widening: float) -> AlarmNotice:
        """For a plant that serves this version of the model for this property."""
        return AlarmNotice(
            **self.model_dump(include={"model", "cause", "first_number", "last_number"}),
            property=property_name,
            version=version,
            widening=widening,
            alarm_id=self.id,
            raised_at=self.created_at,
            raised_by_plant=self.plant,
            remedy=REMEDY,
        )

    def widening_notice(self, property_name: str) -> AlarmNotice:
        """For the version that this alarm made."""
        assert self.widened_version and self.widening
        return self.notice(property_name, self.widened_version, self.widening)


def watches(connection: Connection, **equal_to: str | int) -> dict[tuple[str, int], Watch]:
    rows = connection.execute(select(drift_watches).filter_by(**equal_to))
    return {(row.model, row.version): Watch(**row.watch) for row in rows}


def watch_of(connection: Connection, model: str, version: int) -> Watch:
    return watches(connection, model=model, version=version).get((model, version)) or Watch()


def put_watch(connection: Connection, model: str, version: int, watch: Watch) -> None:
    key, row = {"model": model, "version": version}, {"watch": asdict(watch)}
    if not connection.execute(update(drift_watches).filter_by(**key).values(row)).rowcount:
        connection.execute(insert(drift_watches), key | row)


def last_alarm_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(drift_alarms.c.id))) or 0


def add_alarm(connection: Connection, alarm: Alarm) -> None:
    connection.execute(insert(drift_alarms), dict(alarm))


def lift_alarm(connection: Connection, alarm: Alarm, by: str, because: str) -> Alarm:
    lifting = {"lifted_at": now(), "lifted_by": by, "lifted_because": because}
    connection.execute(update(drift_alarms).filter_by(id=alarm.id).values(lifting))
    return alarm.model_copy(update=lifting)


def alarms(connection: Connection, **equal_to: str | int) -> list[Alarm]:
    """Newest first."""
    query = select(*drift_alarms.c[tuple(Alarm.model_fields)]).filter_by(**equal_to)
    rows = connection.execute(query.order_by(drift_alarms.c.id.desc()))
    return [Alarm(**row) for row in rows.mappings()]


def widenings(of_model: list[Alarm], version: int) -> list[Alarm]:
    """The alarms that made this version as wide as it is, oldest first, lifted or not."""
    made_by = next((it for it in of_model if it.widened_version == version), None)
    return [*widenings(of_model, made_by.version), made_by] if made_by else []


def standing_alarm(of_model: list[Alarm], serving: int | None) -> Alarm | None:
    """The latest alarm, not lifted, that the serving version raised or was made for.

    A version that was made for a lifted alarm answers for the one that it was widened from.
    """
    for alarm in of_model:
        if alarm.version == serving and not alarm.lifted_at:
            return alarm
    for alarm in of_model:
        if serving and alarm.widened_version == serving:
            return standing_alarm(of_model, alarm.version) if alarm.lifted_at else alarm
    return None


def objections(connection: Connection, model: str, version: int) -> list[Objection]:
    """What the melter holds against putting a version back into service."""
    of_model = alarms(connection, model=model)
    alarm = standing_alarm(of_model, version)
    if alarm is None or alarm in widenings(of_model, version):
        return []
    who = "it" if alarm.version == version else f"version {alarm.version}, which it widens,"
    detail = f"{who} raised a drift alarm on {alarm.created_at:%Y-%m-%d}"
    return [Objection(check="drift", detail=detail)]


def add_retraining(connection: Connection, job_id: str, model: str, last_number: int) -> None:
    row = {"job_id": job_id, "model": model, "last_number": last_number}
    connection.execute(insert(retrainings), row)


def cancel_retrainings(connection: Connection, alarm: Alarm, created_by: str) -> None:
    """Those unfinished that this author has asked for since the alarm. They no longer count."""
    query = select(jobs.c.id).select_from(jobs.join(retrainings))
    query = query.where(jobs.c.created_by == created_by, jobs.c.state.in_(UNFINISHED))
    since = retrainings.c.model == alarm.model, retrainings.c.last_number >= alarm.last_number
    for job_id in connection.scalars(query.where(*since)).all():
        end(connection, job_id, "cancelled", error=f"drift alarm {alarm.id} was lifted")
        connection.execute(delete(retrainings).filter_by(job_id=job_id))


def last_retrained_number(connection: Connection, model: str) -> int:
    query = select(func.max(retrainings.c.last_number)).where(retrainings.c.model == model)
    return connection.scalar(query) or 0


def has_queued_retraining(connection: Connection, model: str) -> bool:
    query = select(jobs.c.id).select_from(jobs.join(retrainings))
    query = query.where(retrainings.c.model == model, jobs.c.state == "queued")
    return connection.scalar(query.limit(1)) is not None
