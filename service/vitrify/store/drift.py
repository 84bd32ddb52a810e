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
    func,
    insert,
    select,
    update,
)

from vitrify.learning.drift import Cause, Watch
from vitrify.learning.objection import Objection
from vitrify.spec import Spec
from vitrify.store.jobs import jobs
from vitrify.store.schema import Moment, metadata

# Running sums, so that neither a new measurement nor a dashboard reads the old ones.
drift_watches = Table(
    "drift_watches",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("watch", JSON, nullable=False),
)

# Append-only.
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
    Index(None, "model", "id"),
)

# Append-only.
retrainings = Table(
    "retrainings",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("model", Text, nullable=False, index=True),
    Column("last_number", Integer, nullable=False),  # of the measurements, when it was asked for
)


class Alarm(Spec):
    """The intervals of a model version were shown not to hold."""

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
    widened_version: int | None
    """What was promoted in its place. Null if it no longer served, or could be widened no more."""
    widening: float | None
    """How many times wider that version's intervals are than when the model was trained."""


def watches(connection: Connection, **equal_to: str | int) -> dict[tuple[str, int], Watch]:
    rows = connection.execute(select(drift_watches).filter_by(**equal_to))
    return {(row.model, row.version): Watch(**row.watch) for row in rows}


def put_watch(connection: Connection, model: str, version: int, watch: Watch) -> None:
    key, row = {"model": model, "version": version}, {"watch": asdict(watch)}
    if not connection.execute(update(drift_watches).filter_by(**key).values(row)).rowcount:
        connection.execute(insert(drift_watches), key | row)


def add_alarm(connection: Connection, alarm: Alarm) -> None:
    connection.execute(insert(drift_alarms), dict(alarm))


def alarms(connection: Connection, **equal_to: str | int) -> list[Alarm]:
    """Newest first."""
    query = select(*drift_alarms.c[tuple(Alarm.model_fields)]).filter_by(**equal_to)
    rows = connection.execute(query.order_by(drift_alarms.c.id.desc()))
    return [Alarm(**row) for row in rows.mappings()]


def standing_alarm(of_model: list[Alarm], serving: int | None) -> Alarm | None:
    """The latest alarm that the serving version raised, or was made for."""
    return next((it for it in of_model if serving in (it.version, it.widened_version)), None)


def objections(connection: Connection, model: str, version: int) -> list[Objection]:
    """What the melter holds against putting a version back into service."""
    return [
        Objection(check="drift", detail=f"it raised a drift alarm on {alarm.created_at:%Y-%m-%d}")
        for alarm in alarms(connection, model=model, version=version)[:1]
    ]


def add_retraining(connection: Connection, job_id: str, model: str, last_number: int) -> None:
    row = {"job_id": job_id, "model": model, "last_number": last_number}
    connection.execute(insert(retrainings), row)


def last_retrained_number(connection: Connection, model: str) -> int:
    query = select(func.max(retrainings.c.last_number)).where(retrainings.c.model == model)
    return connection.scalar(query) or 0


def has_queued_retraining(connection: Connection, model: str) -> bool:
    query = select(jobs.c.id).select_from(jobs.join(retrainings))
    query = query.where(retrainings.c.model == model, jobs.c.state == "queued")
    return connection.scalar(query.limit(1)) is not None
