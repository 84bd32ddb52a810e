"""The tables of batches."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Table, Text

from vitrify.store.schema import Moment, metadata, now

# The id is its job's. The job is added last, so a batch with no job is an unfinished upload.
batches = Table(
    "batches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("model_set_id", ForeignKey("model_sets.id"), nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("tally", LargeBinary),
)

batch_chunks = Table(
    "batch_chunks",
    metadata,
    Column("batch_id", ForeignKey("batches.id"), primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("row_count", Integer, nullable=False),
    Column("claimed_until", Moment),
    Column("outcome_runs", Text),  # once done: its outcomes' row numbers, as [[first, last], ...]
)

# The feeds of the chunks that are not done yet.
batch_inputs = Table(
    "batch_inputs",
    metadata,
    Column("batch_id", ForeignKey("batches.id"), primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
