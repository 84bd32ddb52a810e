"""What monitoring reads about jobs and batches. None of it touches the outcomes."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from vitrify.store.batch_tables import batches
from vitrify.store.jobs import UNFINISHED, jobs


def by_kind_and_state(connection: Connection) -> dict[tuple[str, str], int]:
    query = select(jobs.c.kind, jobs.c.state, func.count()).group_by(jobs.c.kind, jobs.c.state)
    return {(kind, state): count for kind, state, count in connection.execute(query)}


def batches_ended(connection: Connection) -> dict[str, bool]:
    """For each batch, whether it has ended."""
    query = select(batches.c.id, jobs.c.state).join(jobs, jobs.c.id == batches.c.id)
    return {batch_id: state not in UNFINISHED for batch_id, state in connection.execute(query)}


def tallies(connection: Connection, batch_ids: Sequence[str]) -> dict[str, bytes | None]:
    query = select(batches.c.id, batches.c.tally).where(batches.c.id.in_(batch_ids))
    return {row.id: row.tally for row in connection.execute(query)}
