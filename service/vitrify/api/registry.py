"""What the routes for datasets, models and plants share."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Path, Response
from pydantic import BaseModel

from vitrify.api.context import reply
from vitrify.api.openapi import BINARY

VersionInPath = Annotated[int, Path(ge=1, lt=2**31)]

BYTES = "application/octet-stream"
A_FILE: dict[int | str, dict[str, object]] = {200: {"content": {BYTES: {"schema": BINARY}}}}


def created(body: BaseModel, resource: str, name: str, version: int) -> Response:
    return reply(body, {"Location": f"/v1/{resource}/{name}/versions/{version}"}, 201)


def attachment(content: bytes, file_name: str) -> Response:
    """A download that no browser will show as a page."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(content, headers=headers, media_type=BYTES)
