"""Solve a batch's chunks: here, in other instances of the service, or on a Dask cluster."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress

from vitrify.errors import UnavailableError
from vitrify.jobs.context import JobContext, JobStoppedError
from vitrify.jobs.kind import Kind
from vitrify.pool.cluster import Cluster
from vitrify.store import batches, bulk_outcomes, job_leases
from vitrify.store.batches import Chunk
from vitrify.usecases import sites
from vitrify.usecases.batch_solving import SolvedChunk, solve_chunk
from vitrify.usecases.batch_splitting import BatchRequest
from vitrify.usecases.batch_summary import summarise
from vitrify.usecases.batch_tally import Tally
from vitrify.usecases.service import call_here

_FEW_CHUNKS = 4
"""With no server, so few are solved sooner than workers start."""
_TRIES = 3
_MOST_SAMPLED, _FEWEST_SAMPLED = 16, 3
_MOST_LANES = 64
_LOOK_EVERY_S = 1.0


def run(context: JobContext, request: BatchRequest) -> None:
    try:
        assist(context, request)
        context.finish(
            lambda connection: summarise(
                Tally.from_bytes(batches.get(connection, context.id).tally)
            )
        )
    finally:
        with suppress(UnavailableError), context.service.database.write() as connection:
            batches.drop_unneeded_input(connection)


def assist(context: JobContext, request: BatchRequest) -> None:
    """Solve chunks until none is left."""
    settings = context.service.settings
    few = _FEW_CHUNKS * (4 if request.options.engine == "sqp" else 1)  # its chunks are quicker
    with ExitStack() as stack:
        if settings.dask_scheduler:
            cluster = stack.enter_context(
                closing(Cluster(settings.dask_scheduler, context.stopped))
            )
            _Lanes(context, request, cluster.run).work(lambda: 2 * cluster.size + 1)
        elif context.service.pool is None and request.chunk_count <= few:
            _Lanes(context, request, call_here).work(lambda: 1)
        else:  # one more than the workers, so that none waits for a commit
            _Lanes(context, request, context.run).work(lambda: settings.workers + 1)


class _Lanes:
    """Threads that each claim a chunk, wait for it to be solved, and store it."""

    def __init__(
        self, context: JobContext, request: BatchRequest, call: Callable[..., SolvedChunk]
    ) -> None:
        self._context, self._request, self._call = context, request, call
        self._database = context.service.database
        self._claimed: set[int] = set()
        with self._database.read() as connection:
            self._model_set_id = batches.get(connection, context.id).model_set_id
        self._source = context.service.source(self._model_set_id)

    def work(self, wanted: Callable[[], int]) -> None:
        lanes: set[Future[None]] = set()
        threads = ThreadPoolExecutor(_MOST_LANES, "batch-lane")
        try:
            while self._has_input_left():
                count = min(wanted(), self._request.chunk_count, _MOST_LANES)
                lanes |= {threads.submit(self._lane) for _ in range(count - len(lanes))}
                ended, lanes = wait(lanes, _LOOK_EVERY_S, FIRST_EXCEPTION)
                for lane in ended:
                    lane.result()
                if claimed := self._claimed.copy():
                    with self._database.write() as connection:
                        batches.renew_claims(connection, self._context.id, claimed)
                elif not lanes and self._has_input_left():  # another instance holds the rest
                    self._context.stopped.wait(_LOOK_EVERY_S / 4)
        except BaseException:
            self._context.stop()
            raise
        finally:
            threads.shutdown()

    def _has_input_left(self) -> bool:
        self._context.check()
        with self._database.read() as connection:
            return batches.has_input_left(connection, self._context.id)

    def _lane(self) -> None:
        chunk = None
        while chunk := chunk or self._claim():
            self._claimed.add(first_row := chunk.first_row)
            try:
                chunk = self._store_and_claim(chunk, self._solve(chunk))
            except batches.AlreadyDoneError:
                chunk = None
            self._claimed.discard(first_row)

    def _claim(self) -> Chunk | None:
        with self._database.write() as connection:
            return batches.claim(connection, self._context.id)

    def _solve(self, chunk: Chunk, tries: int = _TRIES) -> SolvedChunk:
        request, count = self._request, self._request.chunk_count
        is_sampled = chunk.first_row // request.chunk_rows % -(-count // _MOST_SAMPLED) == 0
        sample_size = -(-_FEWEST_SAMPLED // count) if is_sampled else 0
        time_limit_s = self._context.service.settings.time_limit_s
        arguments = (chunk.content, request.options, time_limit_s, sample_size)
        self._context.check()
        try:
            return sites.call_remotely(self._call, self._source, solve_chunk, *arguments)
        except (UnavailableError, MemoryError, OSError) as error:
            self._context.check()
            if tries > 1:
                return self._solve(chunk, tries - 1)
            rows = f"feeds {chunk.first_row + 1} to {chunk.first_row + chunk.row_count}"
            raise UnavailableError(f"{rows}: {error}") from error

    def _store_and_claim(self, chunk: Chunk, solved: SolvedChunk) -> Chunk | None:
        batch_id, api_key_id = self._context.id, self._context.api_key_id
        self._context.service.right_of_way.give_way()
        with self._database.write() as connection:
            if not job_leases.advance(connection, batch_id, chunk.row_count):
                raise JobStoppedError
            numbers = bulk_outcomes.add(connection, solved.rows, self._model_set_id, api_key_id)
            tally = Tally.from_bytes(batches.get(connection, batch_id).tally) + solved.tally
            batches.mark_done(connection, batch_id, chunk.first_row, numbers, tally.to_bytes())
            return batches.claim(connection, batch_id)


KIND = Kind(BatchRequest, run, at_once=2, assist=assist)
