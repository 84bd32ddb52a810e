"""A batch's results, a row a feed: in pages, or as a whole file."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from vitrify.errors import ConflictError
from vitrify.learning.alarm_notice import in_words
from vitrify.spec import Spec
from vitrify.store import batches, bulk_outcomes
from vitrify.store.batches import DoneChunk
from vitrify.store.jobs import UNFINISHED
from vitrify.store.outcome_rows import KeptRow
from vitrify.tables.writer import Format, Value, encoded, joined
from vitrify.usecases.aside import aside
from vitrify.usecases.batch_rendering import ResultLayout
from vitrify.usecases.batches import get_batch
from vitrify.usecases.service import Service

_ROWS_A_PIECE = 1024
_PIECES_AHEAD = 2
_FEW_ROWS = 1024
"""So few are printed sooner than a worker starts."""


class ResultPage(Spec):
    """Part of a batch's results, in the order of its file."""

    complete: bool
    """Whether every feed of the batch has its result."""
    results: list[dict[str, Value]]
    next_offset: int | None
    """Pass it as `offset` for the next page. Null once no more rows can come."""


class Results:
    """Refuses a batch that has not succeeded, unless `partial` asks for the rows that it has."""

    def __init__(self, service: Service, batch_id: str, *, partial: bool = False) -> None:
        self._service = service
        self._batch = batch = get_batch(service, batch_id)
        self.complete = batch.state == "succeeded"
        if not (self.complete or partial):
            raise ConflictError(
                f"the batch is {batch.state}, with {batch.progress.done} of {batch.request.feeds}"
                " feeds done; add partial=true to get those"
            )
        with service.database.read() as connection:
            model_set_id = batches.get(connection, batch_id).model_set_id
        plant = service.site(model_set_id).plant
        priced = bool(batch.request.options.price_per_kg) or any(
            chemical.price_per_kg is not None for chemical in plant.chemicals.values()
        )
        alarms = in_words(service.source(model_set_id).alarms)
        self._layout = ResultLayout(
            tuple(plant.chemicals), tuple(plant.properties), batch.simulated, priced, alarms
        )

    def page(self, offset: int, limit: int) -> ResultPage:
        """While the batch runs, a page ends at the first feed that is not done."""
        is_running = self._batch.state in UNFINISHED
        numbers: list[int] = []
        position, has_more = offset, False
        for chunk in self._chunks(offset, limit // self._batch.request.chunk_rows + 3):
            if is_running and chunk.first_row > position:
                break
            position = max(position, chunk.first_row)
            left = chunk.outcome_numbers()[position - chunk.first_row :]
            taken = left[: limit - len(numbers)]
            numbers += taken
            position += len(taken)
            if has_more := len(taken) < len(left):
                break
        header = self._layout.header
        rows = self._layout.rows(self._fetch(numbers))
        return ResultPage(
            complete=self.complete,
            results=[dict(zip(header, row, strict=True)) for row in rows],
            next_offset=position if has_more or is_running else None,
        )

    def download(self, format: Format) -> Generator[bytes, None, None]:
        """The file's bytes, in pieces. Close it, to free its worker."""
        layout, chunks = self._layout, self._chunks(0, None)
        count, feeds = sum(chunk.row_count for chunk in chunks), self._batch.request.feeds
        last_pieces = []
        if count < feeds:
            cause = (
                f"the batch is {self._batch.state}: {feeds - count} of {feeds} feeds are missing"
            )
            last_pieces.append(encoded(format, layout.header, [layout.closing_row(cause)]))
        with (
            aside(self._service, is_light=count <= _FEW_ROWS) as run,
            ThreadPoolExecutor(_PIECES_AHEAD, "batch-results") as threads,
        ):

            def render(numbers: list[int]) -> bytes:
                return run(layout.encoded, format, self._fetch(numbers))

            pieces = _ahead(threads.submit(render, some) for some in _in_pieces(chunks))
            yield from joined(format, layout.header, chain(pieces, last_pieces), count)

    def _chunks(self, start: int, most: int | None) -> list[DoneChunk]:
        with self._service.database.read() as connection:
            return batches.done_chunks(connection, self._batch.id, start, most)

    def _fetch(self, numbers: list[int]) -> list[KeptRow]:
        with self._service.database.read() as connection:
            return bulk_outcomes.get(connection, numbers)


def _in_pieces(chunks: Iterable[DoneChunk]) -> Iterator[list[int]]:
    numbers = chain.from_iterable(chunk.outcome_numbers() for chunk in chunks)
    while some := list(islice(numbers, _ROWS_A_PIECE)):
        yield some


def _ahead(started: Iterator[Future[bytes]]) -> Iterator[bytes]:
    """Pieces in order, with the next ones fetched and printed while this one is packed and sent."""
    waiting = deque(islice(started, _PIECES_AHEAD))
    while waiting:
        waiting.extend(islice(started, 1))
        yield waiting.popleft().result()
