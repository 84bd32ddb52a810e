"""JSON and JSON Lines files, as a series of records."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Cell, Row, quoted
from vitrify.tables.json_size import JsonLimits, excess
from vitrify.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS
from vitrify.tables.source import Source

_LIMITS = JsonLimits(
    array_items=MOST_ROWS,
    object_fields=MOST_ROWS,
    arrays_and_objects=8 * MOST_ROWS,
    values=MOST_BYTES // 6,  # each of a table's has a name, as in "K":0,
)


class _Text(str):
    """A record that is JSON text again: it takes a fraction of the memory of its objects."""


@dataclass(frozen=True)
class Document:
    records: Callable[[], Iterator[tuple[int, str]]]
    """Starts reading the records: the line or place in the list, and the JSON text."""
    count: Callable[[], int]
    options: dict[str, object] = field(default_factory=dict)
    """What stands beside `feed` or `feeds`."""
    parsed: Sequence[object] | None = None
    """The records, if they are in memory anyway."""


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"{quoted(key)} is given twice")
    return members


def _compact_object(pairs: list[tuple[str, object]]) -> object:
    members = _object(pairs)
    return _Text(json.dumps(members)) if "composition" in members else members


def parse(text: str, hook: Callable[[list[tuple[str, object]]], object] = _object) -> object:
    try:
        return json.loads(text, object_pairs_hook=hook)
    except RecursionError:
        raise InvalidInputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InvalidInputError(f"the JSON is not valid: {error}") from None


def _whole(value: object) -> object:
    return parse(value) if isinstance(value, _Text) else value


def _as_json(record: object) -> str:
    if isinstance(record, dict) and "feed" in record:
        record = record | {"feed": _whole(record["feed"])}
    try:
        return str(record) if isinstance(record, _Text) else json.dumps(record)
    except RecursionError:
        raise InvalidInputError("the JSON is nested too deeply") from None


def document_of(content: object) -> Document:
    """A list of records, `{"feeds": [...]}`, a request with one `feed`, or one record."""
    options: dict[str, object] = {}
    if isinstance(content, dict):
        for key in ("feeds", "glasses", "feed"):
            if isinstance(content.get(key), list | dict | _Text):
                options = {name: _whole(value) for name, value in content.items() if name != key}
                content = content[key]
                break
    records = content if isinstance(content, list | tuple) else [content]
    return Document(lambda: enumerate(map(_as_json, records), 1), records.__len__, options, records)


def _is_json_lines(source: Source) -> bool:
    try:
        first = list(islice(filter(str.strip, source.lines()), 2))
        return len(first) == 2 and isinstance(parse(first[0]), dict)
    except InvalidInputError:
        return False


def open_document(source: Source) -> Document:
    if _is_json_lines(source) or source.is_named(".jsonl", ".ndjson"):

        def lines() -> Iterator[tuple[int, str]]:
            return (row for row in enumerate(source.lines(), 1) if row[1].strip())

        return Document(lines, lambda: sum(1 for _ in lines()))
    with source.text() as file:
        text = file.read()
    if cause := excess(text.encode(), _LIMITS):
        raise TooLargeError(f"{cause}; split it", "file")
    try:
        return document_of(parse(text, _compact_object))
    except InvalidInputError as error:
        raise InvalidInputError(error.cause, "file") from None


def field_steps(location: Sequence[int | str]) -> list[str]:
    """Pydantic's path to a fault, less its label for the form of an `rsd`, which is no field."""
    return [
        str(step)
        for before, step in pairwise((None, *location))
        if not (before == "rsd" and step in ("number", "by_analyte"))
    ]


def printable(text: str) -> str:
    """Text that a database and UTF-8 can hold: no NUL, and no lone surrogate."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _cell(value: object) -> Cell:
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(value)
    return repr(value) if type(value) is int else _as_json(value)


def records_as_rows(document: Document) -> tuple[list[str], Callable[[], Iterator[Row]]]:
    """Flat records, such as `{"id": "A", "Na": 5.4}`, as a table."""

    def objects() -> Iterator[tuple[int, dict[str, object]]]:
        held = document.parsed
        for line, record in enumerate(held, 1) if held else document.records():
            try:
                record = _whole(record) if held else parse(str(record))
            except InvalidInputError as error:
                raise InvalidInputError(f"line {line}: {error.cause}", "file") from None
            if not isinstance(record, dict):
                raise InvalidInputError(f"record {line} is not a JSON object", "file")
            yield line, record

    keys: dict[str, None] = {}
    for _, record in objects():
        keys |= dict.fromkeys(record)
        if len(keys) > MOST_COLUMNS:
            raise TooLargeError(f"the records have more than {MOST_COLUMNS} keys", "file")

    def rows() -> Iterator[Row]:
        for line, record in objects():
            values = map(record.get, keys)
            yield line, [it if type(it) is float and it - it == 0 else _cell(it) for it in values]

    return list(map(printable, keys)), rows
