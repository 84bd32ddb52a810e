"""Finding the newest outcomes that fit a search, without reading their wide rows.

One index sorts outcomes by kind (engine, purpose and status) and then by number, and also holds
the other columns that can be searched. Each kind that fits gives its newest, and these are merged.
The search goes back through ever longer stretches of row numbers, until it has enough.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, get_args

from sqlalchemy import (
    BigInteger,
    ColumnElement,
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


class Kind(NamedTuple):
    """In a search, `None` means any."""

    engine: str | None
    live: bool | None
    status: str | None


def every_number(connection: Connection) -> range:
    return range(1, (connection.scalar(select(func.max(_column.id))) or 0) + 1)


def newest(
    connection: Connection,
    count: int,
    among: range,
    kind: Kind,
    feed_id: str | None,
    conditions: Sequence[ColumnElement[bool]],
) -> list[int]:
    """Row numbers, highest first."""
    if feed_id is not None:
        # A range and an order, since with `=` PostgreSQL may read the table for a common feed.
        of_feed = select(_column.id).where(_column.feed_id.between(feed_id, feed_id))
        numbers = connection.scalars(of_feed.order_by(_column.feed_id).limit(_FEW + 1)).all()
        if len(numbers) <= _FEW:
            numbers = [number for number in numbers if number in among]
            return _those_that_fit(connection, numbers, kind, conditions)[:count]
        conditions = [*conditions, _column.feed_id == feed_id]
    kinds = product(
        [None, *_engines(connection)] if kind.engine is None else [kind.engine],
        (False, True) if kind.live is None else [kind.live],
        get_args(Status) if kind.status is None else [kind.status],
    )
    each = (_of_kind(Kind(*own)).where(*conditions).limit(count) for own in kinds)
    merged = union_all(*(select(query.subquery()) for query in each))
    found: list[int] = []
    high, stretch = among.stop, _FIRST_STRETCH
    while len(found) < count and high > among.start:
        low = max(high - stretch, among.start)
        found += sorted(connection.scalars(merged, {"low": low, "high": high}), reverse=True)
        high, stretch = low, 10 * stretch
    return found[:count]


def feed_id_contains(connection: Connection, text: str) -> ColumnElement[bool]:
    """Both databases then ignore the case of A to Z, and of no other letter."""
    pattern = "%" + text.replace("/", "//").replace("%", "/%").replace("_", "/_") + "%"
    if connection.dialect.name == "sqlite":
        return _column.feed_id.like(pattern, escape="/")
    lowered = pattern.encode().lower().decode()
    return func.lower(_column.feed_id.collate("C")).like(lowered, escape="/")


def _those_that_fit(
    connection: Connection,
    numbers: Sequence[int],
    kind: Kind,
    conditions: Sequence[ColumnElement[bool]],
) -> list[int]:
    """The test is a column and no `WHERE`, so that it cannot tempt the database to an index."""
    is_chosen = _column.id.in_(numbers)
    own = (_column[name] == wanted for name, wanted in kind._asdict().items() if wanted is not None)
    query = select(_column.id, and_(_column.id > 0, *own, *conditions)).where(is_chosen)
    return sorted((number for number, fits in connection.execute(query) if fits), reverse=True)


def _engines(connection: Connection) -> Iterator[str]:
    """Those that have ever answered, at one step through the index each."""
    engine = ""
    while engine := connection.scalar(
        select(func.min(_column.engine)).where(_column.engine > engine)
    ):
        yield engine


def _of_kind(kind: Kind) -> Select[int]:
    query = select(_column.id).filter_by(**kind._asdict())
    query = query.where(_column.id >= _LOW, _column.id < _HIGH)
    # Ordered by number alone, PostgreSQL may walk the primary key for a kind that does not exist.
    return query.order_by(*(column.desc() for column in _column[(*Kind._fields, "id")]))
