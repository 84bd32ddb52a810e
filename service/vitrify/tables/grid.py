"""Find the table in a file: its sheet or delimiter, its layout, its header, and its rows."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Literal

from vitrify.errors import InvalidInputError
from vitrify.tables.account import Account, listed
from vitrify.tables.body import data_rows
from vitrify.tables.cells import Cell, Row, as_text, is_figure, is_number
from vitrify.tables.delimited import DELIMITERS, delimited_rows, refuse_overlong
from vitrify.tables.documents import Document, open_document, records_as_rows
from vitrify.tables.header import Merges, Recogniser, find_header, no_merges, read_header, title_of
from vitrify.tables.headings import split_heading
from vitrify.tables.limits import MOST_COLUMNS, SAMPLE_ROWS
from vitrify.tables.long_form import long_roles, pivot
from vitrify.tables.mapping import FileMapping
from vitrify.tables.source import Source
from vitrify.tables.turned import column_of_names, no_samples, stands_upright, turned_rows
from vitrify.tables.workbook import Sheet, sheets_of

Layout = Literal["rows", "columns", "long"]
"""A sample is a row, a column, or several rows with an analyte in each."""
Rows = Callable[[], Iterator[Row]]


@dataclass
class Grid:
    typed: list[str]
    """The file's own headings, with the units that other rows of the header give them."""
    places: list[str]
    """Where each stands in the file, such as `column 4`. Empty for an analyte of a long table."""
    rows: Rows
    """Starts reading the rows under the header. Empty rows, comments and totals are left out."""
    mapping: FileMapping
    account: Account
    """Whole once the rows have been read through."""
    layout: Layout = "rows"
    title: str = ""
    unsure_units: dict[int, str] = field(default_factory=dict)
    """As `Header.unsure`."""
    faults: dict[int, str] = field(default_factory=dict)
    """Which rows are no samples, and why."""
    delimiter: str = ""
    hidden: Collection[int] = ()
    """The rows that the sheet does not show."""

    @cached_property
    def header(self) -> list[str]:
        """The headings to read by. That of an ignored column is empty."""
        return list(map(self.mapping.heading, self.typed, self.places))

    @cached_property
    def sample(self) -> list[Row]:
        return list(islice(self.rows(), SAMPLE_ROWS))

    @property
    def has_row_numbers(self) -> bool:
        """Figures in a first column with no heading, as a data frame's index is saved."""
        return not self.typed[0] and any(is_figure(cells[0]) for _, cells in self.sample)

    def place(self, position: int) -> str:
        """What a mapping calls a column."""
        text = self.typed[position]
        is_clear = text and text.isprintable() and self.typed.count(text) == 1
        return text[:200] if is_clear else self.places[position] or repr(text[:200])

    def is_ignored(self, position: int) -> bool:
        return not self.mapping.heading(self.typed[position] or "-", self.places[position])

    def shape_fault(self, cells: list[Cell], needed: int) -> str | None:
        """Why a row's cells may have slipped out of their columns. It must have `needed` cells."""
        width = len(self.typed)
        if len(cells) < needed or (len(cells) > width and any(map(as_text, cells[width:]))):
            return f"the row has {len(cells)} cells, and the header {width}"
        return None


def find_grid(source: Source, knows: Recogniser, wanted: str) -> Grid:
    """`knows` tells the names that belong in the table, by which its header is found."""
    mapping, kind = source.mapping, source.kind

    def recognise(heading: str) -> str | None:
        return knows(split_heading(mapping.heading(heading))[0])

    if kind == "json":
        return document_grid(open_document(source), mapping)
    grid = (_in_workbook if kind == "workbook" else _in_text)(source, recognise, wanted)
    if grid is None:
        cause = f"found no header that names {wanted} in the first {SAMPLE_ROWS} rows"
        raise InvalidInputError(f"{cause}; name them so, or say what each column is", "file")
    return grid


def document_grid(document: Document, mapping: FileMapping) -> Grid:
    keys, rows = records_as_rows(document)
    rows, account = _without(rows, mapping.ignored_lines), Account(mapping.ignored_lines)
    if long_roles(list(map(mapping.heading, keys))):
        return _long_grid(keys, 0, rows(), mapping, account)
    return Grid(keys, _columns(len(keys), 0), rows, mapping, account)


def _in_text(source: Source, recognise: Recogniser, _wanted: str) -> Grid | None:
    refuse_overlong(source.path)

    def score(delimiter: str) -> tuple[int, int]:
        sample = list(islice(delimited_rows(source, delimiter, strict=False), SAMPLE_ROWS))
        if _long_header(sample, source.mapping, 0) is not None:
            return MOST_COLUMNS, 0
        count, index = find_header(sample, recognise)
        count = max(count, column_of_names(sample, recognise)[0])
        return count, len(sample[index][1]) if sample else 0

    delimiter = max(DELIMITERS, key=score)
    grid = _table_in(partial(delimited_rows, source, delimiter), recognise, source.mapping)
    if grid:
        grid.delimiter = delimiter
    return grid


def _in_workbook(source: Source, recognise: Recogniser, wanted: str) -> Grid | None:
    """The sheet that is asked for, or the only one that holds such a table."""
    tables: dict[str, tuple[Sheet, Grid | InvalidInputError]] = {}
    others = []
    for sheet, is_only in sheets_of(source):
        figures = sum(is_figure(it) for _, own in islice(sheet.rows(), SAMPLE_ROWS) for it in own)
        try:
            grid = _table_in(sheet.rows, recognise, source.mapping, sheet.merges, sheet.left)
            if grid and (is_only or _has_samples(grid, recognise)):
                tables[sheet.name] = sheet, grid
        except InvalidInputError as error:
            if is_only or figures > 1:
                tables[sheet.name] = sheet, error
        if figures and sheet.name not in tables:
            others.append(sheet.name)
    if len(tables) > 1:
        cause = f"the sheets {listed(tables)} each hold a table of {wanted}"
        raise InvalidInputError(f"{cause}; choose one with --sheet, or the mapping's sheet", "file")
    for sheet, found in tables.values():
        if isinstance(found, InvalidInputError):
            raise type(found)(f"{found.cause} (sheet {sheet.name!r})", found.field)
        lines, columns = sheet.formats.hidden_lines, sheet.hidden_columns
        if found.layout == "rows":
            found.hidden, lines = lines, set()
        elif found.layout == "columns":
            found.hidden, columns = {at + 1 for at in columns}, []
        unseen: dict[str, Collection[object]] = {
            "sheets not read": others + sheet.hidden_sheets,
            "hidden lines, read like the others": sorted(lines),
            "hidden columns, read like the others": [at + sheet.left + 1 for at in columns],
        }
        found.account.remarks += [f"{what}: {listed(own)}" for what, own in unseen.items() if own]
        return found
    return None


def _has_samples(grid: Grid, recognise: Recogniser) -> bool:
    named = [at for at, heading in enumerate(grid.typed) if recognise(heading)]
    rows = (cells for line, cells in grid.sample if line not in grid.faults)
    return any(is_figure(cells[at]) for cells in rows for at in named if at < len(cells))


def _without(rows: Rows, lines: set[int]) -> Rows:
    return (lambda: (row for row in rows() if row[0] not in lines)) if lines else rows


def _columns(count: int, left: int) -> list[str]:
    return [f"column {left + at + 1}" for at in range(count)]


def _ignores(mapping: FileMapping, left: int, number: int, heading: str) -> bool:
    return not mapping.heading(heading or "-", f"column {left + number}")


def _long_header(sample: list[Row], mapping: FileMapping, left: int) -> int | None:
    for index, (_, cells) in enumerate(sample):
        headings = map(mapping.heading, map(as_text, cells), _columns(len(cells), left))
        if not any(map(is_number, cells)) and long_roles(list(headings)):
            return index
    return None


def _long_grid(
    names: list[str], left: int, rows: Iterator[Row], mapping: FileMapping, account: Account
) -> Grid:
    header, places, table, faults = pivot(names, _columns(len(names), left), rows, mapping, account)
    return Grid(header, places, table.__iter__, mapping, account, "long", faults=faults)


def _table_in(
    rows: Rows,
    recognise: Recogniser,
    mapping: FileMapping,
    merges: Merges = no_merges,
    left: int = 0,
) -> Grid | None:
    """`left` is how many empty columns of a sheet come before the cells of its rows."""
    rows, account = _without(rows, mapping.ignored_lines), Account(mapping.ignored_lines)
    sample = list(islice(rows(), SAMPLE_ROWS))
    count, index = find_header(sample, recognise)
    count_down, column = column_of_names(sample, recognise)
    has_more_down = count_down > max(count, 1)
    if (start := _long_header(sample, mapping, left)) is not None:
        above, names = sample[:start], list(map(as_text, sample[start][1]))
        grid = _long_grid(names, left, islice(rows(), start + 1, None), mapping, account)
    elif not (count or has_more_down):
        return None
    else:
        is_upright = count_down > 1 and stands_upright(
            sample[index:], column, recognise, has_more_down=has_more_down
        )
        layout: Layout = "rows"
        above, faults, places = sample[:index], {}, _columns(len(sample[index][1]), left)
        if has_more_down and not is_upright:
            ignores = partial(_ignores, mapping, left)
            above, sample, places = turned_rows(rows, column, recognise, ignores, account)
            rows, index, layout, merges = sample.__iter__, 0, "columns", no_merges
        header = read_header(sample, index, recognise, merges)
        index += len(header.rows)
        if layout == "columns":
            faults = no_samples(sample[index:], header.named[0])

        def body() -> Iterator[Row]:
            return data_rows(islice(rows(), index, None), header, recognise, account)

        grid = Grid(header.headings, places, body, mapping, account, layout)
        grid.unsure_units, grid.faults = header.unsure, faults
    grid.title = title_of(above)
    for line, cells in above if grid.layout != "columns" else ():
        account.pass_over(line, cells, is_title=True)
    return grid
