"""What a worker does with an uploaded file: check it as a whole, and cut it into chunks."""

import hashlib
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path

from vitrify.engines.catalogue import engine_named
from vitrify.formulation.request import Options
from vitrify.spec import Spec
from vitrify.tables.account import ignored
from vitrify.tables.documents import printable
from vitrify.tables.feeds import FeedTable
from vitrify.tables.source import Source
from vitrify.usecases.documents import validate
from vitrify.usecases.feed_file import merged_options


class BatchRequest(Spec):
    """What a batch was asked to do."""

    options: Options
    """They hold for every feed."""
    file_name: str | None
    feeds: int
    """How many rows the file has."""
    ignored_columns: tuple[str, ...]
    """Columns that were not read, such as notes and dates."""
    notes: tuple[str, ...] = ()
    """What was ignored or assumed in the whole file. Each result has these, and its own."""
    chunk_rows: int
    """How many feeds are solved and stored together."""
    sha256: str
    """Of the rows as they were read."""

    @property
    def chunk_count(self) -> int:
        return -(-self.feeds // self.chunk_rows)


def split_file(
    source: Source,
    given: Mapping[str, object],
    traces: Mapping[str, str],
    target: Path,
    usual_engine: str = "sqp",
) -> BatchRequest:
    """Write the chunks to `target`. `given` are options from outside the file."""
    table = FeedTable.open(source, traces)
    options = validate(Options, merged_options(table.options, given))
    engine = options.engine_asked or usual_engine
    chunk_rows = engine_named(engine).chunk_rows
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in table.chunks(chunk_rows):
            digest.update(chunk)
            pickle.dump(chunk, file)
    return BatchRequest(
        options=options.model_copy(update={"engine": engine}),
        file_name=printable(source.name[-200:]) if source.name else None,
        feeds=table.row_count,
        ignored_columns=tuple(printable(column[:200]) for column in ignored(table.columns)),
        notes=table.notes,
        chunk_rows=chunk_rows,
        sha256=digest.hexdigest(),
    )


def split_chunks(target: Path, request: BatchRequest) -> Iterator[bytes]:
    """What `split_file` wrote."""
    with target.open("rb") as file:
        for _ in range(request.chunk_count):
            yield pickle.load(file)
