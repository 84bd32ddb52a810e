"""One feed from a JSON file, and options that are given beside a file."""

import json
from collections.abc import Mapping
from pathlib import Path

from vitrify.chemistry.feed import SIZES
from vitrify.errors import InvalidInputError
from vitrify.formulation.request import OptimizeRequest
from vitrify.tables.feed_rows import DEFAULT_GLASS_MASS_KG, DEFAULT_SIZE
from vitrify.usecases.documents import MAX_REQUEST_BYTES, parse_json, validate


def holds_one_request(path: Path) -> bool:
    """If not, it is for the reader of tables to read or refuse."""
    if path.stat().st_size > MAX_REQUEST_BYTES or path.suffix.lower() in (".jsonl", ".ndjson"):
        return False
    try:
        document = json.loads(path.read_bytes())  # leniently: `read_request` names the faults
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and "feeds" not in document


def read_request(
    path: Path, unit: str | None, options: Mapping[str, object]
) -> tuple[OptimizeRequest, tuple[str, ...]]:
    """A whole request or a bare feed, and what was assumed. `unit` serves if it names none."""
    document = parse_json(path.read_bytes())
    if not isinstance(document, dict) or document.keys().isdisjoint({"feed", "corrects"}):
        document = {"feed": document}
    feed, notes = document.get("feed"), tuple[str, ...]()
    if isinstance(feed, dict):
        if unit is None and "unit" not in feed:
            raise InvalidInputError("the file names no unit: add one, or pass --unit", "feed.unit")
        own_unit = str(feed.setdefault("unit", unit))
        if unit is not None and own_unit.strip().lower() != unit.strip().lower():
            raise InvalidInputError(f"the file says {own_unit}, but --unit is {unit}", "feed.unit")
        if "corrects" not in document and all(feed.get(size) is None for size in SIZES):
            feed["glass_mass_kg"], notes = DEFAULT_GLASS_MASS_KG, (DEFAULT_SIZE,)
    return validate(OptimizeRequest, merged_options(document, options)), notes


def merged_options(own: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
    """Neither wins: a file and a flag that differ are refused."""
    for name, value in given.items():
        if own.get(name) not in (None, value):
            raise InvalidInputError("the file gives another value for it", name)
    return {**own, **given}
