"""One feed from a JSON file."""

from typing import IO

from vitrify.chemistry.feed import SIZES
from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.formulation.request import OptimizeRequest
from vitrify.usecases.documents import MAX_REQUEST_BYTES, parse_json, validate

DEFAULT_GLASS_MASS_KG = 1000


def read_request(stream: IO[bytes], unit: str | None) -> OptimizeRequest:
    """A whole request, or a bare feed. `unit` serves if the feed names none."""
    content = stream.read(MAX_REQUEST_BYTES + 1)
    if len(content) > MAX_REQUEST_BYTES:
        raise TooLargeError(f"a file of one feed may hold {MAX_REQUEST_BYTES / 1e6:g} MB")
    document = parse_json(content)
    if not isinstance(document, dict):
        raise InvalidInputError("the file must hold one JSON object: a request, or a feed")
    if "feed" not in document:
        document = {"feed": document}
    feed = document["feed"]
    if isinstance(feed, dict):
        if unit is None and "unit" not in feed:
            raise InvalidInputError("the file names no unit: add one, or pass --unit", "feed.unit")
        own_unit = str(feed.setdefault("unit", unit))
        if unit is not None and own_unit.strip().lower() != unit.strip().lower():
            raise InvalidInputError(f"the file says {own_unit}, but --unit is {unit}", "feed.unit")
        if all(feed.get(size) is None for size in SIZES):
            feed["glass_mass_kg"] = DEFAULT_GLASS_MASS_KG
    return validate(OptimizeRequest, document)
