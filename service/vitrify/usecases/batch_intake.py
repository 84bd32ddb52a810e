"""A file of feeds, made into the stored chunks of a batch."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from vitrify.engines.catalogue import choose_engine
from vitrify.errors import ConflictError, UnavailableError
from vitrify.formulation.demands import Demands
from vitrify.formulation.request import Options
from vitrify.formulation.vessel import Vessel
from vitrify.pool.scratch import scratch_folder
from vitrify.store import batches, jobs
from vitrify.store.batches import Chunk
from vitrify.tables.source import Source
from vitrify.usecases.aside import Call, aside
from vitrify.usecases.batch_splitting import BatchRequest, split_chunks, split_file
from vitrify.usecases.documents import validate
from vitrify.usecases.mappings import AskedMapping
from vitrify.usecases.service import Service
from vitrify.usecases.steps.heels import with_heel

_ROWS_A_TRANSACTION = 2048
_SMALL_WORKBOOK_S = 30.0
_FEW_BYTES = 64_000
"""So little is read sooner than a worker starts."""

_Result = TypeVar("_Result")


class FeedFile(NamedTuple):
    path: Path
    name: str | None
    """The user's name for it."""
    mapping: AskedMapping
    options: Mapping[str, object]
    """Fields of `Options` that were given beside the file."""


@contextmanager
def staged_batch(service: Service, file: FeedFile) -> Iterator[tuple[str, BatchRequest]]:
    """Check and store a file. Unless the block adds a job with this id, all is removed again."""
    batch_id = jobs.new_id()
    try:
        with scratch_folder("chunks") as folder:
            target = folder / "chunks"
            request, model_set_id = _split(service, file, target)
            _store(service, batch_id, model_set_id, request, target)
        yield batch_id, request
    finally:
        with suppress(UnavailableError), service.database.write() as connection:
            batches.discard(connection, batch_id)
            batches.drop_unneeded_input(connection)


def _split(service: Service, file: FeedFile, target: Path) -> tuple[BatchRequest, int]:
    plant, traces = validate(Options, file.options).plant, dict[str, str]()
    source = Source(file.path, file.name, file.mapping.resolved(service, plant))
    with suppress(ConflictError):  # with no default plant, the file may still name one
        traces = service.site(service.serving_set_id(plant)).plant.trace_units
    with _reader(service, source) as run:
        arguments = (source, file.options)
        request = run(split_file, *arguments, traces, target)
        model_set_id = service.serving_set_id(request.options.plant)
        site = service.site(model_set_id)
        if site.plant.trace_units != traces or not site.smooth:
            usual_engine = choose_engine(site, Options(), for_batch=True)
            request = run(split_file, *arguments, site.plant.trace_units, target, usual_engine)
    options = with_heel(service, request.options, model_set_id)
    request = request.model_copy(update={"options": options})
    for check_options in (Demands.of, Vessel.of, choose_engine):
        check_options(site, request.options)
    return request, model_set_id


def _reader(service: Service, file: Source) -> AbstractContextManager[Call]:
    """A small workbook may unpack to far more, so a server gives it to a worker that is warm."""
    is_small, pool = file.path.stat().st_size <= _FEW_BYTES, service.pool
    if not (pool and is_small and file.kind == "workbook"):
        return aside(service, is_light=is_small)

    def run(function: Callable[..., _Result], *args: object) -> _Result:
        return pool.submit(function, *args, timeout_s=_SMALL_WORKBOOK_S).result()

    return nullcontext(run)


def _store(
    service: Service, batch_id: str, model_set_id: int, request: BatchRequest, target: Path
) -> None:
    size = request.chunk_rows
    chunks = (
        Chunk(number * size, min(size, request.feeds - number * size), content)
        for number, content in enumerate(split_chunks(target, request))
    )
    with service.database.write() as connection:
        batches.add(connection, batch_id, model_set_id)
    while some := list(islice(chunks, _ROWS_A_TRANSACTION // size)):
        with service.database.write() as connection:
            batches.add_chunks(connection, batch_id, some)
