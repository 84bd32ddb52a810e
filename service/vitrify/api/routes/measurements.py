"""`/v1/measurements`."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from vitrify.api.context import Caller, TheService, reply
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.openapi import BINARY, schema_of
from vitrify.api.problems import documented
from vitrify.api.uploads import spooled
from vitrify.errors import InvalidInputError
from vitrify.learning.specimen import Specimens
from vitrify.store.measurements import Measurement, MeasurementPage, Search
from vitrify.usecases import measurements as usecase
from vitrify.usecases.documents import parse_json, validate
from vitrify.usecases.mappings import AskedMapping, MappingText
from vitrify.usecases.measurements import FileOptions, Receipt

router = guarded_router("learning")

_MOST_FIELDS = 10


class _Form(FileOptions):
    """What holds for a whole file."""

    mapping: MappingText = ""


def _either_body() -> dict[str, Any]:
    """FastAPI describes one kind of body for a route, and this one takes two."""
    form = schema_of(_Form)
    form.update(title="MeasurementUpload", required=["file"])
    form["properties"]["file"] = BINARY
    content = {
        "application/json": {"schema": schema_of(Specimens)},
        "multipart/form-data": {"schema": form},
    }
    return {"requestBody": {"required": True, "content": content}}


@router.post(
    "/measurements",
    summary="Store measurements",
    status_code=201,
    response_model=Receipt,
    response_description="The measurements, and any alarm that they raised",
    responses=documented(400, 409, 413),
    openapi_extra=_either_body(),
)
@body_limit(usecase.MOST_FILE_BYTES)
async def add_measurements(request: Request, service: TheService, caller: Caller) -> Response:
    """As JSON, or as a CSV or xlsx file. What was sent before is stored once."""
    for name in request.query_params:
        raise InvalidInputError("give it in the body, and not in the query", name[:80])
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = await request.body()

        def add_document() -> Response:
            specimens = validate(Specimens, parse_json(body))
            return reply(usecase.add_measurements(service, specimens, caller.name), status=201)

        return await run_in_threadpool(add_document)

    async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
        if not isinstance(upload := form.get("file"), UploadFile):
            raise InvalidInputError("send the measurements as a file in this field", "file")
        options = validate(_Form, {k: v for k, v in form.items() if k != "file" and v})

        def add_file() -> Response:
            mapping = AskedMapping.of(options.mapping).resolved(service, options.plant)
            with spooled(upload.file) as path:
                receipt = usecase.add_file(
                    service, path, upload.filename, options, caller.name, mapping
                )
            return reply(receipt, status=201)

        return await run_in_threadpool(add_file)


@router.get(
    "/measurements", response_model=MeasurementPage, response_description="A page, newest first"
)
def list_measurements(search: Annotated[Search, Query()], service: TheService) -> Response:
    """With `status=held`, those that wait for a review."""
    return reply(usecase.list_measurements(service, search))


@router.post(
    "/measurements/reviews",
    response_model=Receipt,
    response_description="The measurements as they now stand",
    responses=documented(400, 404, 409, 413),
)
def review_measurements(ruling: usecase.Ruling, service: TheService, caller: Caller) -> Response:
    """Accept or reject measurements, on the record. An alarm that loses its evidence is lifted."""
    return reply(usecase.review(service, ruling, caller.name))


@router.get("/measurements/{id}", response_description="The measurement", responses=documented(404))
def get_measurement(id: str, service: TheService) -> Measurement:
    """With the interval that was given for it, its reviews, and any correction."""
    return usecase.get_measurement(service, id)


@router.post(
    "/measurements/{id}/corrections",
    status_code=201,
    response_model=Receipt,
    response_description="The measurement that supersedes it",
    responses=documented(400, 404, 409, 413),
)
def correct_measurement(
    id: str, amendment: usecase.Amendment, service: TheService, caller: Caller
) -> Response:
    """Give the right value. The old one is kept, and an alarm that loses its evidence is lifted."""
    return reply(usecase.correct(service, id, amendment, caller.name), status=201)
