"""Measurements. None is ever deleted, and only its status changes: by a review or a correction."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field
from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Select,
    Table,
    Text,
    func,
    insert,
    select,
    update,
)

from vitrify.errors import NotFoundError
from vitrify.learning.expectation import Expectation, Observation
from vitrify.learning.specimen import Composition
from vitrify.spec import Name, Spec
from vitrify.store.schema import Moment, metadata

Status = Literal["accepted", "held", "rejected", "superseded"]
Decision = Literal["accept", "reject"]

STANDING = ("accepted", "held")
_ID = re.compile(r"m_[0-9a-f]{24}")
_AT_ONCE = 1000

measurements = Table(
    "measurements",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("plant", Text, nullable=False),
    Column("property", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("model_version", Integer, nullable=False),
    Column("formulation_id", Text, index=True),
    Column("status", Text, nullable=False),
    Column("superseded_by", Text),
    Column("content", Text, nullable=False),  # the other fields of `Measurement`, as JSON
    Index(None, "model", "number"),
    Index(None, "status", "number"),
)

# Append-only.
measurement_reviews = Table(
    "measurement_reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("measurement_number", ForeignKey("measurements.number"), nullable=False, index=True),
    Column("decision", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("created_by", Text, nullable=False),
)
_OWN_COLUMNS = {column.name for column in measurements.c} - {"content"}


class Review(Spec):
    """A decision on a measurement."""

    decision: Decision
    reason: str
    created_at: datetime
    created_by: str


class Measurement(Spec):
    """One value of one property of one glass."""

    id: str
    """It follows from what was sent, so that sending it again gives the same one."""
    number: int
    """Its place in the order of arrival."""
    status: Status
    """Only `accepted` ones are trained on. `held` ones wait for a review."""
    held_because: str | None = None
    """Why it was held on arrival."""
    plant: str
    property: str
    value: float
    """In `unit`; 1 for a pass and 0 for a fail."""
    unit: str
    """The plant's unit for the property."""
    sent_value: float
    sent_unit: str | None
    celsius: float | None
    """The temperature of the test."""
    glass: dict[str, float]
    """Mass fractions."""
    composition: Composition
    """How the glass is known."""
    formulation_id: str | None
    verification_id: str | None
    """The record of the batch as it was made, if the composition is taken from it."""
    sample: str | None
    replicate: int
    measured_at: datetime
    source: str
    simulated: bool
    model: str
    model_version: int
    """The version that gave `expected`."""
    expected: Expectation
    """What was said before the measurement was known."""
    watched: bool
    """Whether it counts towards drift while it is accepted or held."""
    created_at: datetime
    created_by: str
    first_number: int
    """The number of the measurement as first sent, before any correction."""
    supersedes: str | None = None
    """The measurement that this one corrects."""
    correction_reason: str | None = None
    superseded_by: str | None = None
    reviews: list[Review] = Field([])
    """Oldest first."""

    def observation(self) -> Observation:
        return self.expected.observe(self.first_number, self.value)


class Search(Spec):
    """Which measurements to list. All the filters given must hold."""

    plant: Name | None = None
    """Only this plant's."""
    property: Name | None = None
    """Only those of this property."""
    formulation_id: Name | None = None
    """Only those sent for this formulation."""
    status: Status | None = None
    """`held` lists those that wait for a review."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,9}$")] | None = None
    """The `next_cursor` of the page before."""
    limit: int = Field(50, ge=1, le=1000)
    """The most to return."""


class MeasurementPage(Spec):
    """Measurements, newest first."""

    measurements: list[Measurement]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


def last_number(connection: Connection) -> int:
    """Numbers are given out in `write_catalogue`, so they are in the order of the commits."""
    return connection.scalar(select(func.max(measurements.c.number))) or 0


def add(connection: Connection, new: Sequence[Measurement]) -> None:
    apart = _OWN_COLUMNS | {"reviews"}
    rows = [
        it.model_dump(include=_OWN_COLUMNS) | {"content": it.model_dump_json(exclude=apart)}
        for it in new
    ]
    if rows:
        connection.execute(insert(measurements), rows)


def find(connection: Connection, ids: Iterable[str]) -> dict[str, Measurement]:
    found: dict[str, Measurement] = {}
    wanted = filter(_ID.fullmatch, ids)
    while some := list(islice(wanted, _AT_ONCE)):
        query = select(measurements).where(measurements.c.id.in_(some))
        found |= {it.id: it for it in _with_reviews(connection, _read(connection, query))}
    return found


def get(connection: Connection, measurement_id: str) -> Measurement:
    if found := find(connection, [measurement_id]):
        return found[measurement_id]
    raise NotFoundError("no measurement has this id")


def page(connection: Connection, search: Search) -> MeasurementPage:
    filters = search.model_dump(exclude={"cursor", "limit"}, exclude_none=True)
    query = select(measurements).filter_by(**filters).order_by(measurements.c.number.desc())
    if search.cursor:
        query = query.where(measurements.c.number < int(search.cursor))
    found = _read(connection, query.limit(search.limit + 1))
    lines = _with_reviews(connection, found[: search.limit])
    next_cursor = str(lines[-1].number) if len(found) > len(lines) else None
    return MeasurementPage(measurements=lines, next_cursor=next_cursor)


def standing(
    connection: Connection, model: str, version: int | None = None, from_number: int = 0
) -> list[Measurement]:
    """Accepted and held ones in the order of arrival, without their reviews."""
    column = measurements.c
    query = select(measurements).where(
        column.model == model, column.number >= from_number, column.status.in_(STANDING)
    )
    if version is not None:
        query = query.where(column.model_version == version)
    return _read(connection, query.order_by(column.number))


def count_accepted(connection: Connection, model: str, after_number: int) -> int:
    query = select(func.count()).select_from(measurements).filter_by(model=model, status="accepted")
    return connection.scalar(query.where(measurements.c.number > after_number)) or 0


def count_held(connection: Connection) -> dict[tuple[str, str], int]:
    """By plant and property."""
    names = measurements.c["plant", "property"]
    query = (
        select(*names, func.count().label("held"))
        .where(measurements.c.status == "held")
        .group_by(*names)
    )
    return {(row.plant, row.property): row.held for row in connection.execute(query)}


def supersede(connection: Connection, old: Measurement, new: Measurement) -> None:
    add(connection, [new])
    change = update(measurements).filter_by(number=old.number)
    connection.execute(change.values(status="superseded", superseded_by=new.id))


def add_review(connection: Connection, number: int, review: Review, status: Status) -> None:
    connection.execute(insert(measurement_reviews), {"measurement_number": number, **dict(review)})
    connection.execute(update(measurements).filter_by(number=number).values(status=status))


def _read(connection: Connection, query: Select[Any]) -> list[Measurement]:
    rows = [dict(row) for row in connection.execute(query).mappings()]
    return [Measurement(**orjson.loads(row.pop("content")), **row) for row in rows]


def _with_reviews(connection: Connection, found: list[Measurement]) -> list[Measurement]:
    by_number, column = {it.number: it for it in found}, measurement_reviews.c
    query = select(column.measurement_number, *column[tuple(Review.model_fields)])
    query = query.where(column.measurement_number.in_(by_number)).order_by(column.id)
    for number, *fields in connection.execute(query):
        review = Review(**dict(zip(Review.model_fields, fields, strict=True)))
        by_number[number].reviews.append(review)
    return found
