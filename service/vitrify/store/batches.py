"""Batches and their chunks.

A claim only keeps two instances from solving the same chunk. What gives each feed exactly one
result is `mark_done`, in the transaction that stores the chunk's outcomes.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

import orjson
from sqlalchemy import (
    Connection,
    Integer,
    Text,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from vitrify.errors import NotFoundError
from vitrify.store.batch_tables import batch_chunks, batch_inputs, batches
from vitrify.store.job_leases import LEASE
from vitrify.store.jobs import UNFINISHED, jobs
from vitrify.store.schema import now

_LONGEST_UPLOAD = timedelta(days=1)

_chunk, _input = batch_chunks.c, batch_inputs.c
_batch, _first = bindparam("batch", type_=Text), bindparam("first", type_=Integer)
_FIRST_LEFT = select(func.min(_input.first_row)).where(_input.batch_id == _batch)
_FREE = (
    select(_chunk.first_row, _chunk.row_count)
    .where(_chunk.batch_id == _batch, _chunk.first_row >= _FIRST_LEFT.scalar_subquery())
    .where(_chunk.outcome_runs.is_(None))
    .where(or_(_chunk.claimed_until.is_(None), _chunk.claimed_until < bindparam("now")))
    .order_by(_chunk.first_row)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_CHANGE_UNDONE = update(batch_chunks).where(
    _chunk.batch_id == _batch, _chunk.first_row == _first, _chunk.outcome_runs.is_(None)
)
_THIS_INPUT = (_input.batch_id == _batch, _input.first_row == _first)
_CONTENT = select(_input.content).where(*_THIS_INPUT)
_DROP_INPUT = delete(batch_inputs).where(*_THIS_INPUT)
_RECORD = select(batches.c.model_set_id, batches.c.tally).where(batches.c.id == _batch)
_CHANGE = update(batches).where(batches.c.id == _batch)


class Chunk(NamedTuple):
    first_row: int
    """Counted from 0."""
    row_count: int
    content: bytes


class DoneChunk(NamedTuple):
    first_row: int
    row_count: int
    outcome_runs: str

    def outcome_numbers(self) -> list[int]:
        runs = orjson.loads(self.outcome_runs)
        return [number for first, last in runs for number in range(first, last + 1)]


class BatchRecord(NamedTuple):
    model_set_id: int
    tally: bytes | None


def add(connection: Connection, batch_id: str, model_set_id: int) -> None:
    connection.execute(insert(batches), {"id": batch_id, "model_set_id": model_set_id})


def add_chunks(connection: Connection, batch_id: str, chunks: Sequence[Chunk]) -> None:
    rows = [{"batch_id": batch_id, **chunk._asdict()} for chunk in chunks]
    for table in (batch_chunks, batch_inputs):
        own = [{name: row[name] for name in row if name in table.c} for row in rows]
        connection.execute(insert(table), own)


def get(connection: Connection, batch_id: str) -> BatchRecord:
    row = connection.execute(_RECORD, {"batch": batch_id}).first()
    if row is None:
        raise NotFoundError("no batch has this id")
    return BatchRecord(*row)


def claim(connection: Connection, batch_id: str) -> Chunk | None:
    """The first chunk that is neither done nor being solved."""
    free = connection.execute(_FREE, {"batch": batch_id, "now": now()}).first()
    if free is None:
        return None
    renew_claims(connection, batch_id, [free.first_row])
    content = connection.scalar(_CONTENT, {"batch": batch_id, "first": free.first_row})
    return None if content is None else Chunk(free.first_row, free.row_count, content)


def renew_claims(connection: Connection, batch_id: str, first_rows: Collection[int]) -> None:
    for first_row in sorted(first_rows):
        change = {"batch": batch_id, "first": first_row, "claimed_until": now() + LEASE}
        connection.execute(_CHANGE_UNDONE, change)


class AlreadyDoneError(Exception):
    """Another instance stored this chunk first. Let the transaction roll back."""


def mark_done(
    connection: Connection, batch_id: str, first_row: int, numbers: Sequence[int], tally: bytes
) -> None:
    """Tie a chunk to its outcomes, drop its input, and replace the batch's tally."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [(run[0][1], run[-1][1]) for run in (list(group) for _, group in groups)]
    which = {"batch": batch_id, "first": first_row}
    done = {"outcome_runs": orjson.dumps(runs).decode(), "claimed_until": None}
    if not connection.execute(_CHANGE_UNDONE, which | done).rowcount:
        raise AlreadyDoneError
    connection.execute(_DROP_INPUT, which)
    connection.execute(_CHANGE, {"batch": batch_id, "tally": tally})


def has_input_left(connection: Connection, batch_id: str) -> bool:
    return connection.scalar(_FIRST_LEFT, {"batch": batch_id}) is not None


def done_chunks(
    connection: Connection, batch_id: str, start: int = 0, most: int | None = None
) -> list[DoneChunk]:
    """In order, from the one that holds row `start`."""
    own = _chunk.batch_id == batch_id
    holder = select(func.max(_chunk.first_row)).where(own, _chunk.first_row <= start)
    query = select(*_chunk["first_row", "row_count", "outcome_runs"]).where(
        own, _chunk.first_row >= connection.scalar(holder), _chunk.outcome_runs.is_not(None)
    )
    rows = connection.execute(query.order_by(_chunk.first_row).limit(most))
    return [DoneChunk(*row) for row in rows]


def discard(connection: Connection, batch_id: str) -> None:
    """Remove a batch that never got its job."""
    if connection.scalar(select(jobs.c.number).filter_by(id=batch_id)) is None:
        for column in (_input.batch_id, _chunk.batch_id, batches.c.id):
            connection.execute(delete(column.table).where(column == batch_id))


def drop_unneeded_input(connection: Connection) -> None:
    """That of cancelled and failed batches, and of uploads that a crash cut off."""
    holders = connection.execute(
        select(batches.c.id, batches.c.created_at, jobs.c.state)
        .select_from(batches.outerjoin(jobs, jobs.c.id == batches.c.id))
        .where(batches.c.id.in_(select(_input.batch_id)))
    )
    for batch_id, created_at, state in holders.all():
        if state is None and created_at < now() - _LONGEST_UPLOAD:
            discard(connection, batch_id)
        elif state is not None and state not in UNFINISHED:
            connection.execute(delete(batch_inputs).filter_by(batch_id=batch_id))
