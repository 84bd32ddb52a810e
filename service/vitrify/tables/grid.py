"""Find the table in a file: its sheet or delimiter, its header, and its rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from vitrify.errors import InvalidInputError
from vitrify.tables.body import Note, data_rows
from vitrify.tables.cells import Cell, Row, as_text, is_number, is_words
from vitrify.tables.delimited import DELIMITERS, delimited_rows, not_utf8, refuse_overlong
from vitrify.tables.header import Merges, Recogniser, find_header, no_merges, read_header, title_of
from vitrify.tables.limits import MOST_BYTES, SAMPLE_ROWS, too_many_bytes
from vitrify.tables.turned import column_of_names, no_samples, stands_upright, turned_rows
from vitrify.tables.workbook import visible_sheets

_WORDS, _LOOK_UP, _DATA = range(3)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: Callable[[], Iterator[Row]]
    """Starts reading the rows under the header. Empty rows, comments and totals are left out."""
    delimiter: str = ""
    title: str = ""
    """What stands above the header, as `title_of` gives it."""
    is_turned: bool = False
    """Whether the rows are the file's columns."""
    unsure_units: dict[int, str] = field(default_factory=dict)
    """As `Header.unsure`."""
    no_samples: dict[int, str] = field(default_factory=dict)
    """Which rows of a turned table are no samples, and why."""
    notes: dict[int, Note] = field(default_factory=dict)
    """The notes under the header that name a unit. Whole once the rows have been read through."""

    @cached_property
    def sample(self) -> list[Row]:
        return list(islice(self.rows(), SAMPLE_ROWS))

    def numeric_columns(self, *, or_empty: bool = False) -> set[int]:
        """The columns whose first rows hold numbers rather than words."""
        return {column for column, lead in enumerate(self._leads) if lead >= (0 if or_empty else 1)}

    @cached_property
    def _leads(self) -> list[int]:
        leads = [0] * len(self.header)
        for _, cells in self.sample:
            for column, cell in enumerate(cells[: len(leads)]):
                leads[column] += 2 if is_number(cell) else -is_words(cell)
        return leads

    def shape_fault(self, cells: list[Cell], needed: int) -> str | None:
        """Why a row's cells may have slipped out of their columns. It must have `needed` cells."""
        width = len(self.header)
        if len(cells) < needed or (len(cells) > width and any(map(as_text, cells[width:]))):
            return f"the row has {len(cells)} cells, and the header {width}"
        return None


class _Sheet(NamedTuple):
    promise: int
    name_count: int
    name: str
    grid: Grid


def kind_of(path: Path, name: str | None) -> Literal["workbook", "json", "delimited"]:
    """By content, since an upload's name proves little."""
    if path.stat().st_size > MOST_BYTES:
        raise too_many_bytes()
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"PK\x03\x04"):
        return "workbook"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInputError(
            "the workbook is in the old xls format or has a password; save it as xlsx", "file"
        )
    if b"\0" in start:
        raise InvalidInputError(f"it holds NUL characters: {not_utf8().cause}", "file")
    named_json = (name or path.name).lower().endswith((".json", ".jsonl", ".ndjson"))
    if named_json or re.match(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}]|\[\s*[{\]])', start):
        return "json"
    return "delimited"


def delimited_grid(path: Path, recognise: Recogniser, wanted: str) -> Grid:
    refuse_overlong(path)

    def score(delimiter: str) -> tuple[int, int]:
        sample = list(islice(delimited_rows(path, delimiter, strict=False), SAMPLE_ROWS))
        count, index = find_header(sample, recognise)
        count = max(count, column_of_names(sample, recognise)[0])
        return count, len(sample[index][1]) if sample else 0

    delimiter = max(DELIMITERS, key=score)
    count, read = _table_in(partial(delimited_rows, path, delimiter), recognise, delimiter)
    if not count:
        raise _no_header(wanted)
    return read()


def workbook_grid(path: Path, recognise: Recogniser, wanted: str) -> Grid:
    """The sheet that names the most analytes. If another comes close, the user must choose."""
    best: list[_Sheet] = []
    refusals: list[tuple[int, InvalidInputError]] = []
    for name, rows, merges in visible_sheets(path):
        count, read = _table_in(rows, recognise, "", merges)
        try:
            found = [_Sheet(_promise(grid := read()), count, name, grid)] if count else []
        except InvalidInputError as error:
            refusals.append((count, type(error)(f"{error.cause} (sheet {name!r})", error.field)))
        else:
            best = sorted(best + found, key=lambda sheet: sheet[:2], reverse=True)[:2]
    for count, refusal in refusals:  # it may be the sheet that was meant
        if not best or best[0].promise != _DATA or 2 * count > best[0].name_count:
            raise refusal
    if not best:
        raise _no_header(wanted)
    first, *others = best
    for other in others:
        if other.promise == first.promise != _WORDS and 2 * other.name_count > first.name_count:
            raise InvalidInputError(
                f"the sheets {first.name!r} and {other.name!r} both hold a table of {wanted}; "
                "hide or delete the one that is not meant",
                "file",
            )
    return first.grid


def _promise(grid: Grid) -> int:
    """One column of figures beside the analytes is more often their limits or molar masses."""
    samples = [cells for line, cells in grid.sample if line not in grid.no_samples]
    if not samples or not grid.numeric_columns():
        return _WORDS
    figures = sum(any(map(is_number, cells[1:])) for cells in samples)
    return _LOOK_UP if grid.is_turned and figures <= 1 else _DATA


def _no_header(wanted: str) -> InvalidInputError:
    return InvalidInputError(
        f"found no header that names {wanted} in the first {SAMPLE_ROWS} rows; "
        "the table needs a column for each of them",
        "file",
    )


def _table_in(
    rows: Callable[[], Iterator[Row]],
    recognise: Recogniser,
    delimiter: str,
    merges: Merges = no_merges,
) -> tuple[int, Callable[[], Grid]]:
    """How many names the table has, and a function that reads its header or refuses it."""
    sample = list(islice(rows(), SAMPLE_ROWS))
    count, index = find_header(sample, recognise)
    count_down, column = column_of_names(sample, recognise)
    has_more_down = count_down > max(count, 1)

    def read() -> Grid:
        is_upright = count_down > 1 and stands_upright(
            sample[index:], column, recognise, has_more_down=has_more_down
        )
        if is_turned := has_more_down and not is_upright:
            above, table = turned_rows(rows, column, recognise)
            header = read_header(table, 0, recognise)
        else:
            above, header = sample[:index], read_header(sample, index, recognise, merges)
        title = title_of(above)
        start = len(header.rows) + (0 if is_turned else index)
        others = no_samples(table[start:], header.named[0]) if is_turned else {}
        notes: dict[int, Note] = {}

        def body() -> Iterator[Row]:
            below = islice(table if is_turned else rows(), start, None)
            return data_rows(below, header, recognise, notes)

        return Grid(
            header.headings, body, delimiter, title, is_turned, header.unsure, others, notes
        )

    return count_down if has_more_down else count, read
