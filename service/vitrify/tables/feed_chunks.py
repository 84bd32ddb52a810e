"""Reading the chunks into which a file of feeds is cut, wherever they are solved.

A chunk is stored with its batch, so every later release must read it. It is zlib-compressed JSON:

    {"format": 1, "unit": ..., "records": [[line, number, JSON text], ...]}
    {"format": 1, "unit": ..., "columns": [[position, role, name, unit, scale, ...], ...],
     "decimals": [mark, mixed], "rows": [[line, number, cells, fault, *notes], ...]}

Either may have `has_sizes` and `notes`. The second is `turned` if its rows were the file's columns,
and `long` if each was several lines.
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from typing import Any

import orjson

from vitrify.errors import InvalidInputError
from vitrify.tables.account import listed
from vitrify.tables.cells import Decimals
from vitrify.tables.feed_columns import Column
from vitrify.tables.feed_rows import FeedRow, RowReader, Shared, read_record

_FORMAT = 1


def chunk_of(content: dict[str, object]) -> bytes:
    return zlib.compress(orjson.dumps({"format": _FORMAT, **content}, default=list), level=1)


def read_chunk(chunk: bytes) -> list[FeedRow]:
    return read_rows(orjson.loads(zlib.decompress(chunk)))


def lone_rows(chunk: bytes) -> list[object]:
    """Each row as the JSON of a chunk of its own, for `read_rows`."""
    content = orjson.loads(zlib.decompress(chunk))
    key = "records" if "records" in content else "rows"
    return [content | {key: [row]} for row in content[key]]


def read_rows(content: Any) -> list[FeedRow]:
    if content["format"] != _FORMAT:
        raise InvalidInputError("the batch was stored by a later release")
    shared = Shared(content["unit"], bool(content.get("has_sizes")), (*content.get("notes", ()),))
    if "records" in content:
        return [read_record(shared, *record) for record in content["records"]]
    columns = [Column(*column) for column in content["columns"]]
    reader = RowReader(columns, shared, Decimals(*content["decimals"]))
    read = reader.read_filled if content.get("long") else reader.read
    rows = list(starmap(read, content["rows"]))
    return [row._replace(axis="column") for row in rows] if content.get("turned") else rows


def all_notes(rows: Sequence[FeedRow]) -> tuple[str, ...]:
    """Each once, with the ids of its rows unless it holds for all."""
    ids: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for note in row.notes:
            ids[note].append(row.id)
    return tuple(it if len(own) == len(rows) else f"{listed(own)}: {it}" for it, own in ids.items())
