"""A file of feeds: checked as a whole when opened, then read in chunks wherever they are solved.

A chunk is stored with its batch, so every later release must read it. It is zlib-compressed JSON:

    {"format": 1, "unit": ..., "records": [[line, number, JSON text], ...]}
    {"format": 1, "unit": ..., "columns": [[position, role, name, unit, scale], ...],
     "decimals": [mark, mixed], "rows": [[line, number, cells, fault], ...]}

The second has `"turned": true` if its rows were the file's columns, and a row may end in notes of its
own. Both may have `has_sizes` and `notes`.
"""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import Any

import orjson

from vitrify.chemistry.conversion import Sample, analyte_unit
from vitrify.chemistry.feed import SIZES
from vitrify.errors import InvalidInputError
from vitrify.tables.account import ColumnReading, listed
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import Cell, Decimals, DecimalsPoll, as_text, is_figure, quoted
from vitrify.tables.documents import Document, open_document, parse
from vitrify.tables.feed_columns import FEED_MASS, Column, feed_columns, likely_heading, recognise
from vitrify.tables.feed_rows import (
    FeedRow,
    RowReader,
    Shared,
    agreed_unit,
    conversion,
    read_record,
)
from vitrify.tables.feed_units import common_unit, settle_unit_lines
from vitrify.tables.grid import Grid, document_grid, find_grid
from vitrify.tables.headings import find_unit, split_heading
from vitrify.tables.limits import MOST_ROWS, SAMPLE_ROWS, too_many_rows
from vitrify.tables.long_form import long_roles
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import Source

_FORMAT = 1
_SIZE_IN_JSON = re.compile(rf'"(?:{"|".join(SIZES)})"\s*:\s*[^n\s]')
_OF_ANOTHER = {"analyte_rsd": "rsd", "unit_of": "unit", "qualifier_of": "qualifier"}
_HIDDEN = "it is hidden in the sheet"


@dataclass(frozen=True)
class FeedTable:
    row_count: int
    _layout: dict[str, object]
    _key: str
    _rows: Callable[[], Iterator[object]]
    options: dict[str, object] = field(default_factory=dict)
    """What a JSON file holds beside its feeds, such as `confidence`. The caller must apply it."""
    columns: Sequence[ColumnReading] = ()
    notes: tuple[str, ...] = ()
    """What was ignored or assumed in the file as a whole."""

    def __post_init__(self) -> None:
        if self.row_count > MOST_ROWS:
            raise too_many_rows()

    @staticmethod
    def open(source: Source, traces: Mapping[str, str] | None = None) -> "FeedTable":
        """Check a file, which must stay in place until its chunks are taken.

        `traces` are the plant's trace species, each with the unit that it is counted in.
        """
        if source.kind == "json":
            return _from_document(open_document(source), source.mapping, traces or {})
        grid = find_grid(source, recognise, "analytes")
        return _from_grid(grid, _unit_asked(source.mapping), traces or {}, {})

    @property
    def ignored_columns(self) -> tuple[str, ...]:
        return tuple(column.heading for column in self.columns if column.read_as is None)

    def chunks(self, size: int) -> Iterator[bytes]:
        """The rows in order, `size` at a time, for `read_chunk`."""
        rows = self._rows()
        while batch := list(islice(rows, size)):
            content = {"format": _FORMAT, **self._layout, "notes": self.notes, self._key: batch}
            yield zlib.compress(orjson.dumps(content, default=list), level=1)

    def first(self, count: int) -> list[FeedRow]:
        return read_chunk(next(self.chunks(count)))


def read_chunk(chunk: bytes) -> list[FeedRow]:
    return read_rows(orjson.loads(zlib.decompress(chunk)))


def all_notes(rows: Sequence[FeedRow]) -> tuple[str, ...]:
    """Each once, with the ids of its rows unless it holds for all."""
    ids: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for note in row.notes:
            ids[note].append(row.id)
    return tuple(it if len(own) == len(rows) else f"{listed(own)}: {it}" for it, own in ids.items())


def lone_rows(chunk: bytes) -> list[object]:
    """Each row as the JSON of a chunk of its own, for `read_rows`."""
    content = orjson.loads(zlib.decompress(chunk))
    key = "records" if "records" in content else "rows"
    return [content | {key: [row]} for row in content[key]]


def read_rows(content: Any) -> list[FeedRow]:
    if content["format"] != _FORMAT:
        raise InvalidInputError("the batch was stored by a later release")
    shared = Shared(content["unit"], "has_sizes" in content, tuple(content.get("notes", ())))
    if "records" in content:
        return [read_record(shared, *record) for record in content["records"]]
    columns = [Column(*column) for column in content["columns"]]
    reader = RowReader(columns, shared, Decimals(*content["decimals"]))
    rows = [reader.read(*row) for row in content["rows"]]
    return [row._replace(axis="column") for row in rows] if content.get("turned") else rows


def _unit_asked(mapping: FileMapping) -> str | None:
    return agreed_unit(mapping.unit, mapping.basis)


def _no_feeds() -> InvalidInputError:
    return InvalidInputError("there are no feeds in it: nothing gives an analyte a figure", "file")


def _is_flat(document: Document, mapping: FileMapping) -> bool:
    """Whether the records are rows of a table, with analytes for keys or in a long form."""
    keys: dict[str, None] = {}
    for _, text in islice(document.records(), SAMPLE_ROWS):
        with suppress(InvalidInputError):
            keys |= dict.fromkeys(record if isinstance(record := parse(text), dict) else ())
    names = (recognise(split_heading(mapping.heading(key))[0]) for key in keys)
    return "composition" not in keys and (any(names) or bool(long_roles(list(keys), mapping)))


def _from_document(
    document: Document, mapping: FileMapping, traces: Mapping[str, str]
) -> FeedTable:
    options, unit = dict(document.options), _unit_asked(mapping)
    if isinstance(options.get("unit"), str):
        unit = agreed_unit(str(options.pop("unit")), unit)
    if _is_flat(document, mapping):
        return _from_grid(document_grid(document, mapping), unit, traces, options)
    if not any('"composition"' in text for _, text in document.records()):
        raise _no_feeds()
    if mapping.columns or mapping.ignore:
        raise InvalidInputError("these feeds are no table, and have no columns", "mapping")
    if unit:
        analyte_unit(unit)

    def records() -> Iterator[object]:
        for number, (line, text) in enumerate(document.records(), 1):
            yield line, number, text

    has_sizes = any(_SIZE_IN_JSON.search(text) for _, text in document.records())
    layout = {"unit": unit, **({"has_sizes": True} if has_sizes else {})}
    return FeedTable(document.count(), layout, "records", records, options)


def _from_grid(
    grid: Grid, unit: str | None, traces: Mapping[str, str], options: dict[str, object]
) -> FeedTable:
    columns, doubts = feed_columns(grid, traces)
    columns.sort(key=lambda column: column.role != "analyte")
    analytes = [column for column in columns if column.role == "analyte"]
    roles = {column.role for column in columns}
    is_by_row = bool(roles & {"unit", "unit_of"})
    if not is_by_row and not all(column.unit for column in analytes):
        unit = common_unit(grid, unit)
    units = (
        find_unit(it.unit or unit or "") or it.role == "trace"
        for it in columns
        if it.role in ("analyte", "trace")
    )
    if not (
        is_by_row
        or any(own is True or (own and own.per == "mass") for own in units)
        or FEED_MASS in (it.name for it in columns)
    ):
        columns = [column for column in columns if column.role != "density"]  # nothing needs it
        doubts = {at: why for at, why in doubts.items() if "density" not in grid.header[at].lower()}

    count, last_line, decimals, has_figures = _survey(grid, columns, doubts)
    settle_unit_lines(grid, analytes, unit, last_line)
    read = {column.position: column for column in columns}
    for at in range(len(grid.typed)):
        if own := read.get(at):
            meaning = (
                own.name if own.role not in _OF_ANOTHER else f"{own.name} {_OF_ANOTHER[own.role]}"
            )
            own_unit = own.unit or (unit if own.role == "analyte" else None)
            grid.account.columns.append(ColumnReading(grid.place(at), meaning, own_unit))
        elif grid.typed[at] or grid.is_ignored(at):
            grid.account.columns.append(ColumnReading(grid.place(at)))
    notes = grid.account.close()
    if not has_figures:
        raise _no_feeds()
    if "unit_of" not in roles and (unit or not is_by_row):
        has_volume = any(column.name == "volume_l" for column in columns)
        conversion(analytes, unit, Sample(1000 * ("density" in roles), has_volume))

    needed = 1 + max(read)
    picked = _picker(list(read))
    id_position = next((column.position for column in columns if column.role == "id"), None)
    # With fewer than two other rows, `Max` or `Mean` is the name of a case to be run.
    labels = (cells[id_position or 0] for _, cells in grid.sample if len(cells) >= needed)
    is_summed_up = sum(not statistic_in(label) for label in labels) > 1
    faults, hidden = grid.faults, grid.hidden

    def rows() -> Iterator[object]:
        padding: list[Cell] = [""] * needed
        for number, (line, cells) in enumerate(grid.rows(), 1):
            if fault := faults.get(line) or grid.shape_fault(cells, needed):
                cells = cells + padding
            elif kind := statistic_in(label := cells[id_position or 0]):
                if is_summed_up or kind == "spread":
                    fault = (
                        f"{quoted(label)} names a statistic; if it is a feed, give it another id"
                    )
            elif line == last_line and number > 2 and id_position is not None and label == "":
                fault = _why_no_feed(grid, analytes[0].position)
            row = line, number, picked(cells), fault
            yield (*row, _HIDDEN) if line in hidden else row

    flags = {"turned": grid.layout == "columns", "has_sizes": "size" in roles}
    layout = {"unit": unit, "columns": columns, "decimals": decimals}
    layout |= {flag: True for flag, is_set in flags.items() if is_set}
    return FeedTable(count, layout, "rows", rows, options, grid.account.columns, notes)


def _survey(
    grid: Grid, columns: list[Column], doubts: dict[int, str]
) -> tuple[int, int, Decimals, bool]:
    """The count of rows, the last line, the decimal mark, and whether any analyte has a figure.

    A doubtful column that has one goes into the account.
    """
    numeric = [
        it.position for it in columns if it.role not in ("id", "unit", "unit_of", "qualifier_of")
    ]
    analytes = [column.position for column in columns if column.role == "analyte"]
    needed, figures = 1 + max(numeric, default=0), _picker(numeric or [0])
    poll, waiting = DecimalsPoll(grid.delimiter), [*doubts, *analytes]
    count = line = 0
    for line, cells in islice(grid.rows(), MOST_ROWS + 1):
        count += 1
        if len(cells) >= needed:
            poll.add(line, figures(cells))
        if waiting and (
            found := {at for at in waiting if at < len(cells) and is_figure(cells[at])}
        ):
            found |= set(analytes) if found - doubts.keys() else set()
            waiting = [at for at in waiting if at not in found]
    for at in sorted(doubts.keys() - waiting):
        grid.account.refuse_column(grid.place(at), doubts[at], likely_heading(grid.typed[at]))
    return count, line, poll.result(), not set(analytes) <= set(waiting)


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
