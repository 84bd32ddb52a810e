"""The body of `POST /v1/batches`. It is read by hand, since it may be a form or a huge JSON."""

import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request
from starlette.datastructures import UploadFile

from vitrify.api.openapi import BINARY
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import Options
from vitrify.usecases.documents import MalformedError, parse_json
from vitrify.usecases.mappings import MAPPING_IN_WORDS

_MOST_FIELDS = 200
_AS_JSON = {
    "confidence": "a number, such as 0.95",
    "min_chance": "a number, such as 0.99",
    "min_waste_loading": "a number, such as 0.2",
    "heel": "a JSON object",
    "stock_kg": 'a JSON object, such as {"zircon": 40}',
    "added_kg": 'a JSON object, such as {"silica": 100}',
    "max_chemicals": "a whole number, such as 7",
    "least_dose_kg": 'a JSON object, such as {"zincite": 5}',
    "bag_kg": 'a JSON object, such as {"silica": 25}',
    "price_per_kg": 'a JSON object, such as {"silica": 0.1}',
    "margin_sd": "a number, such as 0.5",
    **dict.fromkeys(("seed", "population", "generations"), "a whole number"),
}


@asynccontextmanager
async def upload_and_options(
    request: Request,
) -> AsyncIterator[tuple[UploadFile, dict[str, object]]]:
    """The file, and `unit`, `mapping` and the fields of `Options` from the query and the form."""
    query = request.query_params.multi_items()
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
            if not isinstance(upload := form.get("file"), UploadFile):
                raise InvalidInputError("send the feeds as a file in this field", "file")
            fields = [(name, text) for name, text in form.multi_items() if isinstance(text, str)]
            yield upload, _options([*query, *fields])
        return
    options = _options(query)
    with tempfile.TemporaryFile() as file:
        upload = UploadFile(
            file, filename=None if content_type.startswith("text/") else "body.json"
        )
        async for block in request.stream():
            await upload.write(block)
        yield upload, options


def _options(fields: Iterable[tuple[str, str]]) -> dict[str, object]:
    options: dict[str, object] = {}
    unavailable: list[str] = []
    for name, text in fields:
        if not text:  # as a browser sends a box that was left empty
            continue
        if name == "unavailable":
            unavailable += filter(None, map(str.strip, text.split(",")))
            options[name] = unavailable
            continue
        try:
            value = parse_json(text.encode()) if name in _AS_JSON else text
        except MalformedError:
            raise InvalidInputError(f"write {_AS_JSON[name]}", name) from None
        if options.setdefault(name, value) != value:
            raise InvalidInputError("it is given twice, with different values", name[:80])
    return options


def documentation() -> dict[str, Any]:
    """The route's `openapi_extra`."""
    notes = {name: field.description for name, field in Options.model_fields.items()}
    notes = {
        "unit": "The unit of the feeds that state none, such as `mol/L`.",
        "mapping": MAPPING_IN_WORDS,
        **notes,
    }
    hints = {name: f" Write {form}." for name, form in _AS_JSON.items()}
    hints["unavailable"] = " Separate them with commas."
    texts = {
        name: {"type": "string", "description": f"{note}{hints.get(name, '')}"}
        for name, note in notes.items()
    }
    file = BINARY | {"description": "CSV, TSV, xlsx or JSON."}
    feeds = {"type": "array", "minItems": 1, "items": {"$ref": "#/components/schemas/Feed"}}
    form = {
        "title": "BatchUpload",
        "type": "object",
        "required": ["file"],
        "properties": {"file": file, **texts},
    }
    document = {
        "title": "BatchFeeds",
        "type": "object",
        "required": ["feeds"],
        "properties": {"feeds": feeds},
        "description": "Options may stand beside `feeds`, as for `POST /v1/optimize`.",
    }
    content = {"multipart/form-data": {"schema": form}, "application/json": {"schema": document}}
    return {
        "parameters": [{"name": name, "in": "query", "schema": own} for name, own in texts.items()],
        "requestBody": {"required": True, "content": content},
    }
