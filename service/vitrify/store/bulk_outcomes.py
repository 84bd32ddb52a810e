"""Many outcomes at once, past SQLAlchemy's work for each row."""

import secrets
import struct
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, cast

from sqlalchemy import Connection, bindparam, func, select

from vitrify.errors import UnavailableError
from vitrify.store.outcome_rows import KeptRow, NewRow
from vitrify.store.schema import Moment, now, outcomes

if TYPE_CHECKING:
    import psycopg

_COLUMNS = (
    *("id", "token", "created_at", "model_set_id", "api_key_id", "live"),
    *("feed_id", "status", "engine", "waste_loading", "request", "outcome"),
)
_TARGET = f"outcomes ({', '.join(_COLUMNS)})"
_BY_NUMBER = select(*outcomes.c["id", "token", "feed_id", "outcome"]).where(
    outcomes.c.id.in_(bindparam("numbers", expanding=True))
)


def add(
    connection: Connection, rows: Sequence[NewRow], model_set_id: int, api_key_id: int | None
) -> list[int]:
    """Store planning outcomes, and return their row numbers."""
    count, is_sqlite = len(rows), connection.dialect.name == "sqlite"
    if is_sqlite:  # this transaction is the only writer
        first = (connection.scalar(select(func.max(outcomes.c.id))) or 0) + 1
        numbers = list(range(first, first + count))
    else:
        fresh = select(func.nextval(func.pg_get_serial_sequence("outcomes", "id")))
        numbers = sorted(connection.scalars(fresh.select_from(func.generate_series(1, count))))
    tokens = struct.unpack(f"{count}Q", secrets.token_bytes(8 * count))
    shared = (Moment().process_bind_param(now(), connection.dialect), model_set_id, api_key_id)
    whole = [
        (number, token >> 1, *shared, False, *row)
        for number, token, row in zip(numbers, tokens, rows, strict=True)
    ]
    if is_sqlite:
        # One statement, during which other threads run; `executemany` needs the GIL for each row.
        values = ",".join([f"({','.join('?' * len(_COLUMNS))})"] * count)
        parameters = tuple(chain.from_iterable(whole))
        connection.exec_driver_sql(f"INSERT INTO {_TARGET} VALUES {values}", parameters)
    else:
        _copy(connection, whole)
    return numbers


def get(connection: Connection, numbers: Sequence[int]) -> list[KeptRow]:
    """In the order of `numbers`."""
    rows = connection.execute(_BY_NUMBER, {"numbers": numbers}).all()
    found = {row[0]: cast(KeptRow, tuple(row)) for row in rows}
    return [found[number] for number in numbers]


def _copy(connection: Connection, rows: Sequence[Sequence[object]]) -> None:
    from psycopg import OperationalError

    driver = cast("psycopg.Connection", connection.connection.driver_connection)
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {_TARGET} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except OperationalError as error:
        connection.invalidate()
        raise UnavailableError("the database is not available") from error
