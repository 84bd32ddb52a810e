"""`/v1/batches`."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from vitrify.api import batch_form
from vitrify.api.context import Caller, IdempotencyKey, TheService, accepted, reply
from vitrify.api.downloads import Download
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.problems import documented
from vitrify.api.uploads import spooled
from vitrify.jobs import batches as batch_jobs
from vitrify.spec import Spec
from vitrify.store.jobs import Paging
from vitrify.tables.limits import MOST_BYTES, MOST_ROWS
from vitrify.tables.writer import MEDIA_TYPES
from vitrify.usecases import batches as usecase
from vitrify.usecases.batch_intake import FeedFile
from vitrify.usecases.batch_results import ResultPage, Results
from vitrify.usecases.batches import Batch, BatchPage
from vitrify.usecases.mappings import AskedMapping

router = guarded_router("batches")


class ResultsQuery(Spec):
    """Which results to return, and how."""

    format: Literal["json", "csv", "tsv", "xlsx", "jsonl"] = "json"
    """`json` comes in pages; the others are whole files."""
    partial: bool = False
    """Accept a batch that has not succeeded. Its file ends with a row of status `incomplete`."""
    offset: int = Field(0, ge=0, le=MOST_ROWS)
    """For `json`: how many feeds to skip."""
    limit: int = Field(100, ge=1, le=1000)
    """For `json`: the most to return."""


@router.post(
    "/batches",
    summary="Formulate many feeds",
    status_code=202,
    response_model=Batch,
    response_description="The batch, stored and queued",
    responses=documented(400, 409, 413),
    openapi_extra=batch_form.documentation(),
)
@body_limit(MOST_BYTES)
async def create_batch(
    request: Request, service: TheService, caller: Caller, idempotency_key: IdempotencyKey = None
) -> Response:
    """A feed a row. A bad or infeasible row gets its status and cause, and the others go on."""
    async with batch_form.upload_and_options(request) as (upload, options):
        mapping = AskedMapping.of(options.pop("mapping", ""), str(options.pop("unit", "")) or None)

        def submit() -> Response:
            with spooled(upload.file) as path:
                file = FeedFile(path, upload.filename, mapping, options)
                submitted = batch_jobs.submit_batch(service, file, caller, idempotency_key)
            return accepted(submitted, usecase.get_batch(service, submitted.answer.id), "batches")

        return await run_in_threadpool(submit)


@router.get("/batches", response_model=BatchPage, response_description="A page, newest first")
def list_batches(paging: Annotated[Paging, Query()], service: TheService) -> Response:
    """Batches, each with its summary."""
    return reply(usecase.list_batches(service, paging))


@router.get(
    "/batches/{id}",
    response_model=Batch,
    response_description="The batch",
    responses=documented(404),
)
def get_batch(id: str, service: TheService) -> Response:
    """Its state, progress and time left, and the summary of the feeds that are done."""
    return reply(usecase.get_batch(service, id))


@router.post(
    "/batches/{id}/cancel",
    response_model=Batch,
    response_description="The cancelled batch",
    responses=documented(404, 409),
)
def cancel_batch(id: str, service: TheService) -> Response:
    """Stop it. The results that it has stored stay."""
    return reply(batch_jobs.cancel_batch(service, id))


@router.get(
    "/batches/{id}/results",
    response_model=ResultPage,
    response_description="A row a feed, in the order of the upload",
    responses={
        200: {"content": {media_type.partition(";")[0]: {} for media_type in MEDIA_TYPES.values()}},
        **documented(404, 409),
    },
)
def get_batch_results(
    id: str, query: Annotated[ResultsQuery, Query()], service: TheService
) -> Response:
    """A 409 until the batch has succeeded, unless `partial` is set."""
    results = Results(service, id, partial=query.partial)
    if query.format == "json":
        return reply(results.page(query.offset, query.limit))
    name = f"{id}{'' if results.complete else '-partial'}.{query.format}"
    return Download(results.download(query.format), name, MEDIA_TYPES[query.format])
