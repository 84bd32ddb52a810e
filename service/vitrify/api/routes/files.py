"""`/v1/feeds/read` and `/v1/files/inspect`: reading, with nothing solved or stored."""

from typing import Annotated

from fastapi import Form, Response, UploadFile

from vitrify.api.context import TheService, reply
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.problems import documented
from vitrify.api.uploads import spooled
from vitrify.tables.limits import MOST_BYTES
from vitrify.usecases import pasted_feeds as usecase
from vitrify.usecases.mappings import AskedMapping, MappingText
from vitrify.usecases.previews import Preview, PreviewOptions, preview

router = guarded_router("formulations")


@router.post(
    "/feeds/read",
    response_model=usecase.ReadFeeds,
    response_description="The feeds",
    responses=documented(400, 409, 413),
)
def read_feeds(pasted: usecase.PastedFeeds, service: TheService) -> Response:
    """Turn JSON or lines of a spreadsheet into feeds. Nothing is solved or stored."""
    found = usecase.read_feeds(service, pasted)
    return Response(found.model_dump_json(exclude_defaults=True), media_type="application/json")


class PreviewUpload(PreviewOptions):
    """A file, and how it would be sent."""

    file: UploadFile
    """CSV, TSV, xlsx or JSON."""
    unit: str = ""
    """Of a feed's analytes whose unit the file does not state."""
    mapping: MappingText = ""


@router.post(
    "/files/inspect",
    summary="Show how a file is read",
    response_model=Preview,
    response_description="Its columns and first rows",
    responses=documented(400, 409, 413),
)
@body_limit(MOST_BYTES)
def inspect_file(
    upload: Annotated[PreviewUpload, Form(media_type="multipart/form-data")], service: TheService
) -> Response:
    """Columns and lines that a mapping must settle are listed in `refusal`. Nothing is stored."""
    asked = AskedMapping.of(upload.mapping, upload.unit or None)
    with spooled(upload.file.file) as path:
        return reply(preview(service, path, upload.file.filename, asked, upload))
