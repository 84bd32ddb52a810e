"""Tables with a row for each analyte and a column for each sample, as laboratories report them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Cell, Row, as_text, is_number
from vitrify.tables.header import Recogniser, name_in, names_in, states_units
from vitrify.tables.limits import MOST_COLUMNS

_FIRST_COLUMNS = 10
_MOST_CELLS = 2_000_000
_NO_SAMPLE = re.compile(r"#|no\.?|(note|remark|comment|method|flag|qualifier)s?", re.IGNORECASE)


def column_of_names(sample: list[Row], recognise: Recogniser) -> tuple[int, int]:
    """The most names that a column holds beside figures, and the first column with so many.

    Single letters do not count: samples are often named A, B, C.
    """
    counts = []
    for column in range(_FIRST_COLUMNS):
        labels = (
            cells[column]
            for _, cells in sample
            if column < len(cells)
            and name_in(cells[column], recognise)
            and any(map(is_number, cells))
        )
        counts.append(len({name for name in names_in(labels, recognise) if len(name) > 1}))
    return max(counts), counts.index(max(counts))


def turned_rows(
    rows: Callable[[], Iterator[Row]], column: int, recognise: Recogniser
) -> tuple[list[Row], list[Row]]:
    """What stands above the first name, and the columns as numbered rows, `column` first."""
    lines, is_whole = _first_rows(rows())
    width = max(len(cells) for _, cells in lines)
    if is_whole := is_whole and len(lines) * width <= _MOST_CELLS:
        lines = [(line, [*cells, *[""] * (width - len(cells))]) for line, cells in lines]
    named = [
        (row, name)
        for row, (_, cells) in enumerate(lines)
        if _count(cells) > 1 and column < len(cells) and (name := name_in(cells[column], recognise))
    ]
    ((commonest, _),) = (counts := Counter(name for _, name in named)).most_common(1)
    if len(named) >= 1.5 * len(counts):
        raise InvalidInputError(
            f"{commonest} and others are named in several rows; pivot the table, "
            "so that each sample is one row or one column",
            "file",
        )
    if not is_whole:
        raise TooLargeError("the table is too large to turn; give each sample a row", "file")
    start = named[0][0]
    # A title has few cells. A row of ids, dates or sizes is as full as those of the analytes.
    kept = [
        cells
        for row, (_, cells) in enumerate(lines)
        if _count(cells) > bool(as_text(cells[column]))
        and (row >= start - 1 or 2 * _count(cells) > _count(lines[start][1]))
    ]
    turned: list[Row] = list(enumerate(map(list, zip(*kept, strict=True)), 1))
    header = turned.pop(column)
    units = [row for row in turned if states_units(row[1])]
    samples = [
        (number, cells)
        for number, cells in turned
        if (number, cells) not in units and _is_sample(cells, is_left=number <= column)
    ]
    return lines[:start], [header, *units, *samples]


def _first_rows(rows: Iterator[Row]) -> tuple[list[Row], bool]:
    """As many as can be turned, and whether those are all."""
    taken, cell_count = [], 0
    for row in rows:
        taken.append(row)
        cell_count += len(row[1])
        if cell_count > _MOST_CELLS or len(taken) > MOST_COLUMNS:
            return taken, False
    return taken, True


def _count(cells: list[Cell]) -> int:
    return sum(map(bool, map(as_text, cells)))


def _is_sample(cells: list[Cell], *, is_left: bool) -> bool:
    """Not a column of remarks, nor one of groups or running numbers before the names."""
    if not _count(cells) or _NO_SAMPLE.fullmatch(as_text(cells[0])):
        return False
    return not is_left or any(map(is_number, cells[1:]))
