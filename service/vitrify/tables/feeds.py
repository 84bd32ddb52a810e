"""A file of feeds: checked as a whole when opened, then read in chunks wherever they are solved.

A chunk is stored with its batch, so every later release must read it. It is zlib-compressed JSON:

    {"format": 1, "unit": ..., "records": [[line, number, JSON text], ...]}
    {"format": 1, "unit": ..., "columns": [[position, role, name, unit, scale], ...],
     "decimals": [mark, mixed], "rows": [[line, number, cells, fault], ...]}

The second has `"turned": true` if its rows were the file's columns.
"""

import heapq
import math
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from vitrify.errors import InvalidInputError
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import Cell, Decimals, DecimalsPoll, Row, as_text, quoted
from vitrify.tables.documents import Document, document_grid, document_of, open_document, parse
from vitrify.tables.feed_columns import Column, feed_columns, recognise
from vitrify.tables.feed_rows import (
    FeedRow,
    RowReader,
    agreed_unit,
    conversion,
    known_unit,
    read_record,
)
from vitrify.tables.feed_units import common_unit, notes_to_report
from vitrify.tables.grid import Grid, delimited_grid, kind_of, workbook_grid
from vitrify.tables.limits import MOST_ROWS, SAMPLE_ROWS, too_many_rows

__all__ = [
    "FeedRow",
    "FeedTable",
    "feed_table_from_json",
    "lone_rows",
    "read_chunk",
    "read_lone_row",
]

_FORMAT = 1


@dataclass(frozen=True)
class FeedTable:
    row_count: int
    _layout: dict[str, object]
    _key: str
    _rows: Callable[[], Iterator[object]]
    ignored_columns: tuple[str, ...] = ()
    options: dict[str, object] = field(default_factory=dict)
    """What a JSON file holds beside its feeds, such as `confidence`. The caller must apply it."""

    def __post_init__(self) -> None:
        if self.row_count > MOST_ROWS:
            raise too_many_rows()
        if not self.row_count:
            raise InvalidInputError("there are no feeds in it", "file")

    @staticmethod
    def open(
        path: Path,
        *,
        name: str | None = None,
        unit: str | None = None,
        traces: Collection[str] = (),
    ) -> "FeedTable":
        """Check a file, which must stay in place until its chunks are taken.

        `name` is the user's name for the file. `traces` are the plant's trace species: columns
        of them are read, and those of other nuclides ignored.
        """
        kind = kind_of(path, name)
        if kind == "json":
            return _from_document(open_document(path, name), unit, traces)
        find_table = workbook_grid if kind == "workbook" else delimited_grid
        return _from_grid(find_table(path, recognise, "analytes"), unit, traces, {})

    def chunks(self, size: int) -> Iterator[bytes]:
        """The rows in order, `size` at a time, for `read_chunk`."""
        rows = self._rows()
        while batch := list(islice(rows, size)):
            content = {"format": _FORMAT, **self._layout, self._key: batch}
            yield zlib.compress(orjson.dumps(content, default=list), level=1)


def feed_table_from_json(
    objects: object, *, unit: str | None = None, traces: Collection[str] = ()
) -> FeedTable:
    """The feeds of a parsed JSON body. A bad one fails its own row only."""
    return _from_document(document_of(objects), unit, traces)


def read_chunk(chunk: bytes) -> list[FeedRow]:
    return _read(orjson.loads(zlib.decompress(chunk)))


def lone_rows(chunk: bytes) -> list[object]:
    """Each row as the JSON of a chunk of its own, for `read_lone_row`."""
    content = orjson.loads(zlib.decompress(chunk))
    key = "records" if "records" in content else "rows"
    return [content | {key: [row]} for row in content[key]]


def read_lone_row(row: object) -> FeedRow:
    return _read(row)[0]


def _read(content: Any) -> list[FeedRow]:
    if content["format"] != _FORMAT:
        raise InvalidInputError("the batch was stored by a later release")
    if "records" in content:
        return [read_record(content["unit"], *record) for record in content["records"]]
    columns = [Column(*column) for column in content["columns"]]
    reader = RowReader(columns, content["unit"], Decimals(*content["decimals"]))
    rows = [reader.read(*row) for row in content["rows"]]
    return [row._replace(axis="column") for row in rows] if content.get("turned") else rows


def _is_flat(document: Document) -> bool:
    """Whether the records are rows of a table, with analytes for keys."""
    keys: set[str] = set()
    for _, text in islice(document.records(), SAMPLE_ROWS):
        try:
            record = parse(text)
        except InvalidInputError:
            continue
        keys.update(record if isinstance(record, dict) else ())
    return "composition" not in keys and any(recognise(key[:64].split(" ")[0]) for key in keys)


def _from_document(document: Document, unit: str | None, traces: Collection[str]) -> FeedTable:
    options = dict(document.options)
    if isinstance(options.get("unit"), str):
        unit = agreed_unit(str(options.pop("unit")), unit)
    if _is_flat(document):
        return _from_grid(document_grid(document), unit, traces, options)
    if unit:
        known_unit(unit)

    def records() -> Iterator[object]:
        for number, (line, text) in enumerate(document.records(), 1):
            yield line, number, text

    return FeedTable(document.count(), {"unit": unit}, "records", records, options=options)


def _from_grid(
    grid: Grid, unit: str | None, traces: Collection[str], options: dict[str, object]
) -> FeedTable:
    columns, ignored = feed_columns(grid, traces)
    columns.sort(key=lambda column: column.role != "analyte")
    analytes = [column for column in columns if column.role == "analyte"]
    has_unit_column = any(column.role == "unit" for column in columns)
    if not has_unit_column and not all(column.unit for column in analytes):
        unit = common_unit(grid, unit)
    if unit or not has_unit_column:
        conversion(analytes, unit)

    needed = 1 + max(column.position for column in columns)
    picked = _picker([column.position for column in columns])
    figures = _picker([column.position for column in columns if column.role not in ("id", "unit")])
    id_position = next((column.position for column in columns if column.role == "id"), None)
    poll = DecimalsPoll(grid.delimiter)
    count = line = 0
    for line, cells in islice(grid.rows(), MOST_ROWS + 1):
        count += 1
        if len(cells) >= needed:
            poll.add(line, figures(cells))

    last_line = line
    notes = notes_to_report(grid, analytes, unit, last_line)
    faults = grid.no_samples | notes
    # With fewer than two other rows, `Max` or `Mean` is the name of a case to be run.
    labels = (cells[id_position or 0] for _, cells in grid.sample if len(cells) >= needed)
    is_summed_up = sum(not statistic_in(label) for label in labels) > 1

    def lines() -> Iterator[Row]:
        """Each line once, with the notes in their places."""
        noted: list[Row] = [(line, [grid.notes[line].text] * needed) for line in notes]
        rest = (row for row in grid.rows() if row[0] not in notes)
        return heapq.merge(rest, noted, key=itemgetter(0)) if notes else grid.rows()

    def rows() -> Iterator[object]:
        padding: list[Cell] = [""] * needed
        for number, (line, cells) in enumerate(lines(), 1):
            if fault := faults.get(line) or grid.shape_fault(cells, needed):
                cells = cells + padding
            elif kind := statistic_in(label := cells[id_position or 0]):
                if is_summed_up or kind == "spread":
                    fault = (
                        f"{quoted(label)} names a statistic; if it is a feed, give it another id"
                    )
            elif line == last_line and number > 2 and id_position is not None and label == "":
                fault = _why_no_feed(grid, analytes[0].position)
            yield line, number, picked(cells), fault

    if notes and count:
        count = sum(1 for _ in lines())
    layout = {"unit": unit, "columns": columns, "decimals": poll.result()}
    turned = {"turned": True} if grid.is_turned else {}
    return FeedTable(count, {**layout, **turned}, "rows", rows, tuple(ignored), options)


def _picker(positions: list[int]) -> Callable[[list[Cell]], Sequence[Cell]]:
    first = positions[0]
    return itemgetter(*positions) if positions[1:] else itemgetter(slice(first, first + 1))


def _why_no_feed(grid: Grid, position: int) -> str | None:
    """For a last row with no id, which may be the total of the others."""
    total = last = 0.0
    for _, cells in grid.rows():
        total, last = total + last, 0.0
        with suppress(ValueError, IndexError):
            last = float(as_text(cells[position]).replace(",", "."))
    if total and math.isclose(last, total, rel_tol=1e-3):
        return "it has no id, and adds up the rows above; if it is a feed, give it an id"
    return None
