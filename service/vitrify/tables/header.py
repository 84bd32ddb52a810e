"""A table's header: the row of names, with the rows of units or groups that belong to it."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import NamedTuple

from vitrify.chemistry.units import Unit
from vitrify.errors import TooLargeError
from vitrify.tables.cells import Cell, Row, as_text, is_number, is_words
from vitrify.tables.headings import (
    MOLAR,
    find_unit,
    key_of,
    split_heading,
    states_moles,
    units_in_title,
    without_other_quantities,
)
from vitrify.tables.limits import MOST_COLUMNS

Recogniser = Callable[[str], str | None]
"""Gives the canonical name of a heading that belongs in the table, such as an analyte."""
Merges = Callable[[int], list[range]]
"""Gives the columns of each merged cell that starts on a line."""


class Header(NamedTuple):
    headings: list[str]
    """One for each column, with its unit if any row of the header states one."""
    named: list[int]
    """The columns whose headings were recognised."""
    rows: list[list[Cell]]
    """The row of names and any row of units under it, as typed."""
    unsure: dict[int, str]
    """Columns with no unit of their own, and a unit nearby that may be meant for them."""


def name_in(cell: Cell, recognise: Recogniser) -> str | None:
    return recognise(cell[:200]) if isinstance(cell, str) and not is_number(cell) else None


def names_in(cells: Iterable[Cell], recognise: Recogniser) -> list[str]:
    return [name for cell in cells if (name := name_in(cell, recognise))]


def find_header(sample: list[Row], recognise: Recogniser) -> tuple[int, int]:
    """The most names that one row holds, and the first row that holds so many."""
    counts = []
    for _, cells in sample:
        count = len(set(names_in(cells[:MOST_COLUMNS], recognise)))
        counts.append(count - (count > 1 and any(map(is_number, cells))))  # `Al,1,U` is no header
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def has_figures(cells: list[Cell]) -> bool:
    return any(as_text(cell)[:1].isdigit() or is_number(cell) for cell in cells)


def states_units(cells: list[Cell]) -> bool:
    return not has_figures(cells) and any(find_unit(as_text(cell)[:64]) for cell in cells[1:])


def no_merges(_line: int) -> list[range]:
    return []


def is_unit_label(cell: Cell) -> bool:
    return key_of(as_text(cell)) in ("unit", "units")


def read_header(
    sample: list[Row], index: int, recognise: Recogniser, merges: Merges = no_merges
) -> Header:
    """`index` is that of the row of names."""
    line, names = sample[index]
    if len(names) > MOST_COLUMNS:
        raise TooLargeError(f"the table has more than {MOST_COLUMNS} columns", "file")
    named = [column for column, cell in enumerate(names) if name_in(cell, recognise)]
    header = Header(list(map(as_text, names)), named, [names], {})
    above = sample[index - 1][1] if index and sample[index - 1][0] == line - 1 else []
    upper = _texts([] if has_figures(above) else above, len(names))
    if sum(map(bool, upper)) > 1:  # a heading merged over both rows is kept in the upper one
        for column, text in enumerate(upper):
            header.headings[column] = header.headings[column] or text
    if any(map(is_unit_label, header.headings)):
        return header
    elsewhere = {find_unit(split_heading(header.headings[column])[1] or "") for column in named}
    elsewhere |= units_in_title(title_of(sample[:index])).keys()
    if index + 1 < len(sample) and _is_row_of_units(below := sample[index + 1][1]):
        header.rows.append(below)
        texts = [text.strip("()[]") for text in _texts(below, len(names))]
        for column, text in enumerate(texts):
            _add_unit(header, column, text)
        _spread_units(header, texts, elsewhere, lambda: merges(sample[index + 1][0]))
    _spread_units(
        header, _without_metadata(upper), elsewhere, lambda: merges(line - 1), is_above=True
    )
    return header


def title_of(rows: list[Row]) -> str:
    """A line for each row, with tabs between its cells."""
    return "\n".join("\t".join(" ".join(as_text(it).split()) for it in cells) for _, cells in rows)


def _texts(cells: list[Cell], width: int) -> list[str]:
    return [*map(as_text, cells[:width]), *[""] * (width - len(cells))]


def _is_row_of_units(cells: list[Cell]) -> bool:
    is_unlabelled = not as_text(cells[0]).strip("-") and any(map(is_words, cells))
    return states_units(cells) or (is_unlabelled and not has_figures(cells))


def _add_unit(header: Header, column: int, unit: str) -> None:
    heading = header.headings[column]
    if heading and unit.strip("-") and not split_heading(heading)[1]:
        header.headings[column] += f" ({unit})"


def _unit_in(text: str) -> str:
    """Of a cell such as `mg/L` or `Anions (mg/L)`."""
    if MOLAR.search(text):
        return "mol%" if states_moles(text) else ""
    stated = text.strip("()[]") if find_unit(text) else split_heading(text)[1] or ""
    return stated if find_unit(stated) else ""


def _without_metadata(texts: list[str]) -> list[str]:
    """Of the line above the names, what may be about the columns under it."""
    filled = [column for column, text in enumerate(texts) if text]
    if filled == [0] and units_in_title(texts[0]):
        return [""] * len(texts)  # a title
    is_sole = sum(bool(_unit_in(texts[column])) for column in filled) == 1
    kept, label = list(texts), ""
    for column in filled:
        text, pair = texts[column], f"{label} {texts[column]}"
        is_for_all = is_sole and is_unit_label(label) and units_in_title(pair)
        if is_for_all or not without_other_quantities(pair).endswith(text):
            kept[column] = "-"
        label = text
    return kept


def _spread_units(
    header: Header,
    texts: list[str],
    elsewhere: set[Unit | None],
    merged: Callable[[], list[range]],
    *,
    is_above: bool = False,
) -> None:
    """A unit holds for the empty cells after it if they are merged with it, or if it is the
    header's only unit and stands first. Otherwise they may as well have been left empty."""
    units = list(map(_unit_in, texts))
    sources = list(accumulate((column if text else 0 for column, text in enumerate(texts)), max))
    bare = [column for column in header.named if not split_heading(header.headings[column])[1]]
    reach = {column: sources[column] for column in bare if units[sources[column]]}
    stated = {find_unit(unit) for unit in units if unit} | (elsewhere - {None})
    is_sole = len(stated) == 1 and units[sources[header.named[0]]]
    # A line above that gives only some of the columns a unit may be about something else.
    is_partial = is_above and not all(units[sources[column]] for column in header.named)
    for column, source in reach.items():
        if column in header.unsure:
            continue
        if not is_partial and (
            column == source or is_sole or any(source in it and column in it for it in merged())
        ):
            _add_unit(header, column, units[source])
        else:
            header.unsure[column] = units[source]
