"""Users' JSON, parsed strictly, and validation errors put in their terms."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import jiter
from pydantic import BaseModel, ValidationError

from vitrify.errors import InvalidInputError
from vitrify.tables.documents import field_steps
from vitrify.tables.json_size import JsonLimits, excess

MAX_REQUEST_BYTES = 1_000_000
"""The limit for a request about one feed."""

_LIMITS = JsonLimits(
    array_items=20_000, object_fields=1000, arrays_and_objects=100_000, values=1_600_000
)
"""Above those of every field, so that validation still names a field that is a little too long."""
_MOST_CAUSES = 20
_LONGEST_STEP = 80
_PATTERNS = {
    r"^[^\x00]*$": "text may not hold a NUL character",
    r"^[A-Za-z0-9][A-Za-z0-9_.-]*$": "a name starts with an ASCII letter or a digit, and holds"
    " only those, `_`, `.` and `-`",
}
_REWORDED = {
    "missing": "this field is required",
    "extra_forbidden": "unknown field",
    "model_type": "this must be a JSON object",
    "model_attributes_type": "this must be a JSON object",
    "dict_type": "this must be a JSON object",
    "tuple_type": "this must be a JSON array",
}

_Model = TypeVar("_Model", bound=BaseModel)


class MalformedError(InvalidInputError):
    """The text is not JSON, or is ambiguous as JSON."""


def parse_json(content: bytes) -> object:
    """Refuses a key given twice, lone surrogates, nesting past 200 levels, and too many values.

    NaN and Infinity pass, so that validation can name the field that holds them.
    """
    try:
        if (encoding := json.detect_encoding(content)) != "utf-8" or not content.isascii():
            content = content.decode(encoding).encode()
        if cause := excess(content, _LIMITS):
            raise InvalidInputError(f"{cause}, which is more than any request takes")
        return jiter.from_json(content, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        cause = str(error).replace("recursion limit exceeded", "nested too deeply")
        raise MalformedError(f"not valid JSON: {_shortened(cause, 300)}") from None


def validate(model: type[_Model], document: object) -> _Model:
    """Raises `InvalidInputError` for the first fault."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise explain(error.errors())[0] from None


def explain(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> list[InvalidInputError]:
    """Pydantic's errors as field and cause, without the value, which may be huge or NaN.

    `skip` drops leading steps of each path. Unknown fields come first: a misspelt field is also a
    missing one, and the misspelling is what to mend.
    """
    causes = []
    for error in sorted(errors, key=lambda e: e["type"] != "extra_forbidden")[:_MOST_CAUSES]:
        steps = [_shortened(step, _LONGEST_STEP) for step in field_steps(error["loc"][skip:])]
        cause = _REWORDED.get(error["type"], error["msg"].removeprefix("Value error, "))
        cause = _PATTERNS.get(error.get("ctx", {}).get("pattern"), cause)
        if error["type"] == "float_type" and isinstance(error.get("input"), str):
            cause += ", with no quotes, unit or decimal comma"
        causes.append(InvalidInputError(cause, ".".join(steps) or None))
    return causes


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]}"
