"""Finding the newest outcomes that fit a search, without reading their wide rows.

One index sorts outcomes by kind (engine, purpose and status) and then by number, and also holds
the other columns that can be searched. Each kind that fits gives its newest, and these are merged.
The search goes back through ever longer stretches of row numbers, until it has enough.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import NamedTuple, get_args

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    and_,
    bindparam,
    func,
    select,
    union_all,
)

from vitrify.formulation.outcome import Status
from vitrify.store.schema import outcomes

_FEW = 2000
"""Up to this many outcomes of one feed are quicker to read than to look for."""
_FIRST_STRETCH = 10_000

_column = outcomes.c
_LOW, _HIGH = bindparam("low", type_=BigInteger), bindparam("high", type_=BigInteger)
_COUNT = bindparam("count", type_=BigInteger)
_LAST_NUMBER = select(func.max(_column.id))
_NEXT_ENGINE = select(func.min(_column.engine)).where(_column.engine > bindparam("after"))
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "model_set_ids": _column.model_set_id.in_(bindparam("model_set_ids", expanding=True)),
    "since": _column.created_at >= bindparam("since"),
    "until": _column.created_at < bindparam("until"),
    "feed": _column.feed_id == bindparam("feed"),
    # Both ignore the case of A to Z, and of no other letter.
    "sqlite": _column.feed_id.like(bindparam("sqlite"), escape="/"),
    "postgresql": func.lower(_column.feed_id.collate("C")).like(
        bindparam("postgresql"), escape="/"
    ),
}
"""By the name of its parameter. Statements are built once, since that costs more than running."""


class Kind(NamedTuple):
    """In a search, `None` means any."""

    engine: str | None
    live: bool | None
    status: str | None


class Filters(NamedTuple):
    """`None` means any."""

    model_set_ids: Sequence[int] | None
    since: datetime | None
    until: datetime | None
    feed_id: str | None
    feed_id_contains: str | None


def every_number(connection: Connection) -> range:
    return range(1, (connection.scalar(_LAST_NUMBER) or 0) + 1)


def newest(
    connection: Connection, count: int, among: range, kind: Kind, filters: Filters
) -> list[int]:
    """Row numbers, highest first."""
    values = {name: value for name, value in filters._asdict().items() if value is not None}
    feed_id = values.pop("feed_id", None)
    if text := values.pop("feed_id_contains", None):
        escaped = text.replace("/", "//").replace("%", "/%").replace("_", "/_")
        values[connection.dialect.name] = f"%{escaped}%".encode().lower().decode()
    if feed_id is not None:
        # A range and an order, since with `=` PostgreSQL may read the table for a common feed.
        of_feed = select(_column.id).where(_column.feed_id.between(feed_id, feed_id))
        numbers = connection.scalars(of_feed.order_by(_column.feed_id).limit(_FEW + 1)).all()
        if len(numbers) <= _FEW:
            numbers = [number for number in numbers if number in among]
            return _those_that_fit(connection, numbers, kind, values)[:count]
        values["feed"] = feed_id
    kinds = product(
        [None, *_engines(connection)] if kind.engine is None else [kind.engine],
        (False, True) if kind.live is None else [kind.live],
        get_args(Status) if kind.status is None else [kind.status],
    )
    merged = _merged(tuple(Kind(*own) for own in kinds), tuple(values))
    found: list[int] = []
    high, stretch = among.stop, _FIRST_STRETCH
    while len(found) < count and high > among.start:
        low = max(high - stretch, among.start)
        bounds = {"low": low, "high": high, "count": count}
        found += sorted(connection.scalars(merged, values | bounds), reverse=True)
        high, stretch = low, 10 * stretch
    return found[:count]


@lru_cache(128)
def _merged(kinds: tuple[Kind, ...], parameters: tuple[str, ...]) -> CompoundSelect[int]:
    conditions = [_CONDITIONS[name] for name in parameters]
    each = (_of_kind(kind).where(*conditions).limit(_COUNT) for kind in kinds)
    return union_all(*(select(query.subquery()) for query in each))


def _those_that_fit(
    connection: Connection, numbers: Sequence[int], kind: Kind, values: dict[str, object]
) -> list[int]:
    """The test is a column and no `WHERE`, so that it cannot tempt the database to an index."""
    is_chosen = _column.id.in_(numbers)
    own = (_column[name] == wanted for name, wanted in kind._asdict().items() if wanted is not None)
    conditions = (_CONDITIONS[name] for name in values)
    query = select(_column.id, and_(_column.id > 0, *own, *conditions)).where(is_chosen)
    rows = connection.execute(query, values)
    return sorted((number for number, fits in rows if fits), reverse=True)


def _engines(connection: Connection) -> Iterator[str]:
    """Those that have ever answered, at one step through the index each."""
    engine = ""
    while engine := connection.scalar(_NEXT_ENGINE, {"after": engine}):
        yield engine


def _of_kind(kind: Kind) -> Select[int]:
    query = select(_column.id).filter_by(**kind._asdict())
    query = query.where(_column.id >= _LOW, _column.id < _HIGH)
    # Ordered by number alone, PostgreSQL may walk the primary key for a kind that does not exist.
    return query.order_by(*(column.desc() for column in _column[(*Kind._fields, "id")]))
