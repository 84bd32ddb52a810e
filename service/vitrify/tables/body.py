"""The rows under a header, less those that are no data: comments, totals, the header again."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Row, as_text, is_number
from vitrify.tables.header import Header, Recogniser, has_figures, names_in, states_units
from vitrify.tables.headings import MOLAR, units_in_note

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}
_STATISTIC = re.compile(
    r"(?P<centre>mean|average|avg|median)|(?P<min>min(?:imum)?)|(?P<max>max(?:imum)?)"
    r"|(?P<spread>%? ?rsd|sd|st(?:d|andard)?\.? ?dev(?:iation)?"
    r"|lo[dq]|mdl|(?:detection|reporting) limits?)",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"[#*†‡¹²³]|\(?\w\) |(notes?|source):", re.IGNORECASE)


class Note(NamedTuple):
    """A line with no figures that names a unit."""

    text: str
    is_footnote: bool


def statistic_in(label: Cell) -> str | None:
    """`centre`, `min`, `max` or `spread`, if a row's label is one such as `Average` or `SD`."""
    match = _STATISTIC.fullmatch(label.strip(":. ")) if isinstance(label, str) else None
    return match.lastgroup if match else None


def note_in(cells: list[Cell]) -> Note | None:
    text = " ".join(_filled(cells).values())
    return Note(text, _is_footnote(cells)) if units_in_note(text) or MOLAR.search(text) else None


def data_rows(
    rows: Iterable[Row], header: Header, recognise: Recogniser, notes: dict[int, Note]
) -> Iterator[Row]:
    """Refuses a second table, whose columns would otherwise be read by the first one's header.

    Notes that name a unit are put in `notes`, by their lines.
    """
    anchor = header.named[0]
    left = next(column for column, heading in enumerate(header.headings) if heading)
    repeats = list(map(_filled, header.rows))
    second_table = None
    for row in rows:
        line, cells = row
        if _is_furniture(cells, left):
            if not any(map(is_number, cells)) and (note := note_in(cells)):
                notes[line] = note
            continue
        if second_table and any(map(is_number, cells)):
            raise InvalidInputError(f"{second_table}; give each table a file of its own", "file")
        figure = cells[anchor] if len(cells) > anchor else ""
        if isinstance(figure, str) and not figure[:1].isdigit():
            if _filled(cells) in repeats:
                continue
            own = [cells[column] for column in header.named if column < len(cells)]
            if _is_another_header(cells, own, header, recognise):
                second_table = second_table or f"line {line} gives other headings or units"
            elif not any(map(is_number, own)) and (note := _note_among_rows(cells, header, left)):
                notes[line] = note
                if not any(map(is_number, cells)):
                    continue
            elif _is_footnote(cells):
                continue
        yield row


def _note_among_rows(cells: list[Cell], header: Header, left: int) -> Note | None:
    """A row that waits for its figures may have a unit in a column of units or remarks."""
    filled = _filled(cells)
    remarks = filled.keys() - {left}
    is_waiting = (
        left in filled
        and not _is_footnote(cells)
        and all(at < len(header.headings) and at not in header.named for at in remarks)
    )
    return note_in([cells[left]] if is_waiting else cells)


def _filled(cells: list[Cell]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(cells) if (text := as_text(cell))}


def _is_furniture(cells: list[Cell], left: int) -> bool:
    """A comment, a ruled line, or a row of totals. `left` is the table's first column."""
    first = cells[0] or next((cell for cell in cells[: left + 1] if cell != ""), "")
    if not isinstance(first, str):
        return False
    if first[:1].isalnum():
        return first.lower().rstrip(": ") in _TOTALS
    if first.startswith("#"):
        return not any(map(is_number, cells[1:]))
    return not any(re.search(r"[^\W_]", str(cell)) for cell in cells)


def _is_footnote(cells: list[Cell]) -> bool:
    """Only a line marked as one: any other may be the id of a row whose figures were forgotten."""
    texts = list(_filled(cells).values())
    return bool(_FOOTNOTE.match(texts[0])) and not any(map(is_number, texts))


def _is_another_header(
    cells: list[Cell], own: list[Cell], header: Header, recognise: Recogniser
) -> bool:
    """`own` are the cells under the first header's names."""
    if has_figures(cells):
        return False
    # A row of data may hold `NA` and `ND`, which read as sodium and neodymium.
    names = set(names_in(own, recognise)) - {"Na", "Nd"}
    starts_alike = as_text(cells[0]) == header.headings[0] != ""
    enough = 1 if starts_alike else min(2, max(len(header.named) - 1, 1))
    return len(names) >= enough or states_units(["", *own])
