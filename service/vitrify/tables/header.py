"""A table's header: the row of names, with the rows of units or groups that belong to it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Cell, Row, as_text, is_number, is_words, quoted
from vitrify.tables.headings import MOLAR, find_unit, key_of, split_heading
from vitrify.tables.limits import MOST_COLUMNS

Recogniser = Callable[[str], str | None]
"""Gives the canonical name of a heading that belongs in the table, such as an analyte."""


class Header(NamedTuple):
    headings: list[str]
    """One for each column, with its unit if any row of the header states one."""
    named: list[int]
    """The columns whose headings were recognised."""
    rows: list[list[Cell]]
    """The row of names and any row of units under it, as typed."""


def name_in(cell: Cell, recognise: Recogniser) -> str | None:
    if not isinstance(cell, str) or cell[:1].isdigit():
        return None
    return recognise(split_heading(cell[:200])[0])


def names_in(cells: Iterable[Cell], recognise: Recogniser) -> list[str]:
    return [name for cell in cells if (name := name_in(cell, recognise))]


def find_header(sample: list[Row], recognise: Recogniser) -> tuple[int, int]:
    """The most names that one row holds, and the first row that holds so many."""
    counts = [len(set(names_in(cells[:MOST_COLUMNS], recognise))) for _, cells in sample]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def has_figures(cells: list[Cell]) -> bool:
    return any(as_text(cell)[:1].isdigit() or is_number(cell) for cell in cells)


def states_units(cells: list[Cell]) -> bool:
    return not has_figures(cells) and any(
        find_unit(text) or MOLAR.fullmatch(text) for text in map(as_text, cells[1:])
    )


def read_header(sample: list[Row], index: int, recognise: Recogniser) -> Header:
    """`index` is that of the row of names."""
    line, names = sample[index]
    if len(names) > MOST_COLUMNS:
        raise TooLargeError(f"the table has more than {MOST_COLUMNS} columns", "file")
    named = [column for column, cell in enumerate(names) if name_in(cell, recognise)]
    header = Header(list(map(as_text, names)), named, [names])
    above = sample[index - 1][1] if index and sample[index - 1][0] == line - 1 else []
    upper = [] if has_figures(above) else _texts(above, len(names))
    if sum(map(bool, upper)) > 1:  # a heading merged over both rows is kept in the upper one
        for column, text in enumerate(upper):
            header.headings[column] = header.headings[column] or text
    if any(key_of(heading) in ("unit", "units") for heading in header.headings):
        return header
    if index + 1 < len(sample) and _is_row_of_units(below := sample[index + 1][1]):
        header.rows.append(below)
        units = [text.strip("()[]") for text in _texts(below, len(names))]
        for column, unit in enumerate(units):
            _add_unit(header, column, unit)
        _spread_units(header, units)
    _spread_units(header, upper)
    return header


def _texts(cells: list[Cell], width: int) -> list[str]:
    return [*map(as_text, cells[:width]), *[""] * (width - len(cells))]


def _is_row_of_units(cells: list[Cell]) -> bool:
    is_unlabelled = not as_text(cells[0]).strip("-") and any(map(is_words, cells))
    return states_units(cells) or (is_unlabelled and not has_figures(cells))


def _add_unit(header: Header, column: int, unit: str) -> None:
    heading = header.headings[column]
    if heading and unit.strip("-") and not split_heading(heading)[1]:
        header.headings[column] += f" ({unit})"


def _spread_units(header: Header, texts: list[str]) -> None:
    """A merged cell is saved as a text and then empty cells: a unit holds up to the next text."""
    unit, has_gap = "", False
    for column, text in enumerate(texts):
        if MOLAR.search(text):
            unit = "mol%"
        elif text:
            stated = text.strip("()[]") if find_unit(text) else split_heading(text)[1] or ""
            unit = stated if find_unit(stated) else ""
        if column not in header.named or split_heading(header.headings[column])[1]:
            continue
        if unit and has_gap and not text:
            raise InvalidInputError(
                f"it is not clear whether {unit} holds for it too; give each column its unit",
                f"column {quoted(header.headings[column])}",
            )
        _add_unit(header, column, unit)
        has_gap |= not unit
