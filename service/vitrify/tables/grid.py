"""Find the table in a file: its sheet or delimiter, its header, and its rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Cell, Row, as_text, is_number, is_words
from vitrify.tables.delimited import DELIMITERS, delimited_rows, not_utf8, refuse_overlong
from vitrify.tables.headings import find_unit, split_heading
from vitrify.tables.limits import MOST_BYTES, MOST_COLUMNS, SAMPLE_ROWS, too_many_bytes
from vitrify.tables.workbook import visible_sheets

Recogniser = Callable[[str], str | None]
"""Gives the canonical name of a heading that belongs in the table, such as an analyte."""

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}
_UNIT_IN_TITLE = re.compile(r"(?:\bunits?\s*[:= ]|\bin )\s*([^\s,;)]{3,}(?: fraction)?)", re.I)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: Callable[[], Iterator[Row]]
    """Starts reading the rows under the header. Empty rows, comments and totals are left out."""
    delimiter: str = ""
    title: str = ""
    """What stands above the header."""

    def title_unit(self) -> str | None:
        """The unit in a title such as `Units: mg/L` or `All results in mg/L`."""
        units = {find_unit(text): text for text in _UNIT_IN_TITLE.findall(self.title)}
        units.pop(None, None)
        return units.popitem()[1] if len(units) == 1 else None

    def numeric_columns(self, *, or_empty: bool = False) -> set[int]:
        """The columns whose first rows hold numbers rather than words."""
        balance = [0] * len(self.header)
        for _, cells in islice(self.rows(), SAMPLE_ROWS):
            for column, cell in enumerate(cells[: len(balance)]):
                balance[column] += 2 if is_number(cell) else -is_words(cell)
        return {column for column, lead in enumerate(balance) if lead >= (0 if or_empty else 1)}

    def shape_fault(self, cells: list[Cell], needed: int) -> str | None:
        """Why a row's cells may have slipped out of their columns. It must have `needed` cells."""
        width = len(self.header)
        if len(cells) < needed or (len(cells) > width and any(map(as_text, cells[width:]))):
            return f"the row has {len(cells)} cells, and the header {width}"
        return None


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
        count, index = _find_header(sample, recognise)
        return count, len(sample[index][1]) if sample else 0

    delimiter = max(DELIMITERS, key=score)
    found = _table_in(partial(delimited_rows, path, delimiter), recognise, delimiter)
    if not found:
        raise _no_header(wanted)
    return found[1]


def workbook_grid(path: Path, recognise: Recogniser, wanted: str) -> Grid:
    """The sheet that names the most analytes. If another comes close, the user must choose."""
    best: tuple[tuple[bool, int], str, Grid] | None = None
    rival = None
    for name, rows in visible_sheets(path):
        if found := _table_in(rows, recognise, ""):
            count, grid = found
            score = bool(grid.numeric_columns()), count
            if best is None or score > best[0]:
                best, rival = (score, name, grid), best
            elif rival is None or score > rival[0]:
                rival = score, name, grid
    if best is None:
        raise _no_header(wanted)
    if rival and rival[0][0] and 2 * rival[0][1] > best[0][1]:
        raise InvalidInputError(
            f"the sheets {best[1]!r} and {rival[1]!r} both hold a table of {wanted}; "
            "hide or delete the one that is not meant",
            "file",
        )
    return best[2]


def _no_header(wanted: str) -> InvalidInputError:
    return InvalidInputError(
        f"found no header that names {wanted} in the first {SAMPLE_ROWS} rows; "
        "the table needs a column for each of them",
        "file",
    )


def _find_header(sample: list[Row], recognise: Recogniser) -> tuple[int, int]:
    """The most names that one row holds, and the first row that holds so many."""
    counts = [
        len(
            {
                recognise(split_heading(cell[:200])[0])
                for cell in cells[:MOST_COLUMNS]
                if isinstance(cell, str) and not cell[:1].isdigit()
            }
            - {None}
        )
        for _, cells in sample
    ]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _is_furniture(cells: list[Cell]) -> bool:
    """A comment, a ruled line, or a row of totals."""
    first = cells[0]
    if not isinstance(first, str):
        return False
    if first[:1].isalnum():
        return first.lower().rstrip(": ") in _TOTALS
    if first.startswith("#"):
        return not any(map(is_number, cells[1:]))
    return not any(re.search(r"[^\W_]", str(cell)) for cell in cells)


def _is_row_of_units(cells: list[Cell]) -> bool:
    if any(is_number(cell) or as_text(cell)[:1].isdigit() for cell in cells):
        return False
    if any(find_unit(as_text(cell)) for cell in cells[1:]):
        return True
    return not as_text(cells[0]).strip("-") and any(map(is_words, cells))


def _table_in(
    rows: Callable[[], Iterator[Row]], recognise: Recogniser, delimiter: str
) -> tuple[int, Grid] | None:
    sample = list(islice(rows(), SAMPLE_ROWS))
    count, index = _find_header(sample, recognise)
    if not count:
        return None
    heads = [sample[index][1]]
    header = list(map(as_text, heads[0]))
    if len(header) > MOST_COLUMNS:
        raise TooLargeError(f"the table has more than {MOST_COLUMNS} columns", "file")
    has_unit_column = any(name.lower() in ("unit", "units") for name in header)
    if index + 1 < len(sample) and _is_row_of_units(sample[index + 1][1]) and not has_unit_column:
        heads.append(sample[index + 1][1])
        for column, unit in enumerate(map(as_text, heads[1][: len(header)])):
            if header[column] and unit.strip("-") and not split_heading(header[column])[1]:
                header[column] += f" ({unit.strip('()[]')})"

    def body() -> Iterator[Row]:
        for row in islice(rows(), index + len(heads), None):
            if row[1] not in heads and not _is_furniture(row[1]):
                yield row

    title = " ".join(as_text(cell) for _, cells in sample[:index] for cell in cells)
    return count, Grid(header, body, delimiter, " ".join(title.split()))
