"""A file of feeds: checked as a whole when it is opened, and then cut into chunks."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from vitrify.chemistry.conversion import Sample, analyte_unit
from vitrify.chemistry.species import ANALYTE_NAMES
from vitrify.errors import InvalidInputError
from vitrify.tables.account import ColumnReading, meant
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import Cell, Decimals, DecimalsPoll, is_figure, quoted
from vitrify.tables.documents import Document, open_document, parse
from vitrify.tables.feed_chunks import chunk_of, read_chunk
from vitrify.tables.feed_columns import Column, feed_columns, recognise
from vitrify.tables.feed_rows import FeedRow, agreed_unit, conversion
from vitrify.tables.feed_units import common_unit, settle_unit_lines
from vitrify.tables.grid import Grid, document_grid, find_grid
from vitrify.tables.headings import split_heading
from vitrify.tables.limits import MOST_ROWS, SAMPLE_ROWS, too_many_rows
from vitrify.tables.long_form import long_roles
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import Source

_SIZE_IN_JSON = re.compile(r'_(?:l|kg)"\s*:\s*[^n\s]')  # each size's name ends in its unit


@dataclass(frozen=True)
class FeedTable:
    row_count: int
    _layout: Mapping[str, object]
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

    def chunks(self, size: int) -> Iterator[bytes]:
        """The rows in order, `size` at a time, for `read_chunk`."""
        rows = self._rows()
        while batch := list(islice(rows, size)):
            yield chunk_of({**self._layout, "notes": self.notes, self._key: batch})

    def first(self, count: int) -> list[FeedRow]:
        return read_chunk(next(self.chunks(count)))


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
    return "composition" not in keys and (
        any(names) or bool(long_roles([*map(mapping.heading, keys)]))
    )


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
    layout = {"unit": unit, "has_sizes": has_sizes}
    return FeedTable(document.count(), layout, "records", records, options)


def _from_grid(
    grid: Grid, unit: str | None, traces: Mapping[str, str], options: dict[str, object]
) -> FeedTable:
    (columns, doubts), account = feed_columns(grid, traces), grid.account
    analytes = [column for column in columns if column.role == "analyte"]
    roles, read = {it.role for it in columns}, {it.position: it for it in columns}
    is_by_row = bool(roles & {"unit", "unit_of"})
    if not is_by_row and not all(column.unit for column in analytes):
        unit = common_unit(grid, unit)
    for at, typed in enumerate(grid.typed):
        if own := read.get(at):
            own_unit = own.unit or (unit if own.role == "analyte" else None)
            account.columns.append(ColumnReading(grid.place(at), own.meaning, own_unit))
        elif typed or grid.is_ignored(at) or (not at and grid.has_row_numbers):
            account.columns.append(ColumnReading(grid.place(at)))
    survey = _survey(grid, columns, doubts)
    settle_unit_lines(grid, analytes, unit, survey.last_line)
    notes = account.close()
    if not (survey.has_feeds or grid.faults):
        raise _no_feeds()
    is_alike = "unit_of" not in roles and grid.layout != "long"
    if is_alike and (unit or not is_by_row):  # a fault of all the rows is the file's
        has_volume = any(column.name == "volume_l" for column in columns)
        conversion(analytes, unit, Sample(1000 * ("density" in roles), has_volume))
    layout = {
        "unit": unit,
        "columns": columns,
        "decimals": survey.decimals,
        "turned": grid.layout == "columns",
        "long": grid.layout == "long",
        "has_sizes": "size" in roles,
    }
    rows = partial(_rows, grid, columns, survey.last_line)
    return FeedTable(survey.row_count, layout, "rows", rows, options, account.columns, notes)


class _Survey(NamedTuple):
    row_count: int
    last_line: int
    decimals: Decimals
    has_feeds: bool


def _survey(grid: Grid, columns: list[Column], doubts: dict[int, str]) -> _Survey:
    """Read all the rows through. A doubtful column that holds a figure goes into the account."""
    texts = ("id", "unit", "unit_of", "qualifier_of")
    numeric = [column.position for column in columns if column.role not in texts] or [0]
    analytes = [column.position for column in columns if column.role == "analyte"]
    needed, figures = 1 + max(numeric), _picker(numeric)
    poll, waiting, has_feeds = DecimalsPoll(grid.delimiter), list(doubts), False
    count = line = 0
    for line, cells in islice(grid.rows(), MOST_ROWS + 1):
        count += 1
        if len(cells) >= needed:
            poll.add(line, figures(cells))
        has_feeds = has_feeds or any(is_figure(cells[at]) for at in analytes if at < len(cells))
        if waiting:
            waiting = [at for at in waiting if at >= len(cells) or not is_figure(cells[at])]
    for at in sorted(doubts.keys() - waiting):
        grid.account.refuse_column(grid.place(at), doubts[at], meant(grid.typed[at], ANALYTE_NAMES))
    return _Survey(count, line, poll.result(), has_feeds)


def _rows(grid: Grid, columns: list[Column], last_line: int) -> Iterator[object]:
    positions = [column.position for column in columns]
    needed, picked = 1 + max(positions), _picker(positions)
    faults, hidden = grid.faults, grid.hidden
    ids = next((column.position for column in columns if column.role == "id"), 0)
    labels = [cells[ids] for _, cells in grid.sample if len(cells) >= needed]
    # With fewer than two other rows, `Max` or `Mean` is the name of a case to be run.
    is_summed_up = sum(not statistic_in(label) for label in labels) > 1
    are_named = any(it.role == "id" for it in columns) and "" not in labels[:-1]
    for number, (line, cells) in enumerate(grid.rows(), 1):
        if fault := faults.get(line) or grid.shape_fault(cells, needed):
            cells = cells + [""] * needed
        elif (kind := statistic_in(cells[ids])) and (is_summed_up or kind == "spread"):
            fault = f"{quoted(cells[ids])} names a statistic; if it is a feed, give it another id"
        elif line == last_line and number > 2 and are_named and cells[ids] == "":
            fault = "it alone has no id, like a row of totals; if it is a feed, give it an id"
        row = line, number, picked(cells), fault
        yield (*row, "it is hidden in the sheet") if line in hidden else row


def _picker(positions: list[int]) -> Callable[[list[Cell]], Sequence[Cell]]:
    first = positions[0]
    return itemgetter(*positions) if positions[1:] else itemgetter(slice(first, first + 1))
