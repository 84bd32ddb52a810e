"""Finding the newest outcomes that fit a search, without reading their wide rows.

One index sorts outcomes by kind (engine, purpose and status) and then by number, and also holds
the other columns that can be searched. Each kind that fits gives its newest, and these are merged.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import get_args

from sqlalchemy import ColumnElement, Connection, Select, and_, func, select, true, union_all

from vitrify.formulation.outcome import Status
from vitrify.store.schema import outcomes

_FEW = 2000
"""Up to this many outcomes of one feed are quicker to read than to look for."""

_column = outcomes.c


def newest(
    connection: Connection,
    count: int,
    conditions: Sequence[ColumnElement[bool]],
    *,
    feed_id: str | None,
    engine: str | None,
    live: bool | None,
    status: Status | None,
) -> list[int]:
    """Row numbers, highest first. A filter of `None` keeps everything."""
    if feed_id is not None:
        of_feed = select(_column.id).where(_column.feed_id == feed_id)
        numbers = connection.scalars(of_feed.limit(_FEW + 1)).all()
        if len(numbers) <= _FEW:
            kind = {"engine": engine, "live": live, "status": status}
            given = {name: wanted for name, wanted in kind.items() if wanted is not None}
            rows = select(_column.id, func.coalesce(_all(conditions, given), False))
            found = connection.execute(rows.where(_column.id.in_(numbers)))
            return sorted((number for number, fits in found if fits), reverse=True)[:count]
        # Not `=`, which could send the database through every row of this feed.
        conditions = [*conditions, _column.feed_id.concat("") == feed_id]
    kinds = product(
        [None, *_engines(connection)] if engine is None else [engine],
        (False, True) if live is None else [live],
        get_args(Status) if status is None else [status],
    )
    each = (_of_kind(connection, *kind).where(*conditions).limit(count) for kind in kinds)
    merged = union_all(*(select(query.subquery()) for query in each))
    return sorted(connection.scalars(merged), reverse=True)[:count]


def feed_id_contains(connection: Connection, text: str) -> ColumnElement[bool]:
    """Both databases then ignore the case of A to Z, and of no other letter."""
    pattern = "%" + text.replace("/", "//").replace("%", "/%").replace("_", "/_") + "%"
    if connection.dialect.name == "sqlite":
        return _column.feed_id.like(pattern, escape="/")
    lowered = pattern.encode().lower().decode()
    return func.lower(_column.feed_id.collate("C")).like(lowered, escape="/")


def _all(
    conditions: Sequence[ColumnElement[bool]], equal_to: dict[str, str | bool]
) -> ColumnElement[bool]:
    return and_(true(), *conditions, *(_column[name] == value for name, value in equal_to.items()))


def _engines(connection: Connection) -> Iterator[str]:
    """Those that have ever answered, at one step through the index each."""
    engine = ""
    while engine := connection.scalar(
        select(func.min(_column.engine)).where(_column.engine > engine)
    ):
        yield engine


def _of_kind(connection: Connection, engine: str | None, live: bool, status: str) -> Select[int]:
    query = select(_column.id).filter_by(engine=engine, live=live)
    if connection.dialect.name == "sqlite":
        return query.filter_by(status=status).order_by(_column.id.desc())
    # Told `=`, PostgreSQL may walk the primary key, hoping to meet a kind that does not exist.
    order = (column.desc() for column in _column["engine", "live", "status", "id"])
    return query.where(_column.status.between(status, status)).order_by(*order)
