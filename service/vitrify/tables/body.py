"""The rows under a header, less those that are no data: comments, totals, the header again."""

import re
from collections.abc import Iterable, Iterator

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Row, as_text, is_number
from vitrify.tables.header import Header, Recogniser, has_figures, names_in, states_units
from vitrify.tables.headings import find_unit, split_heading, units_in_title

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}
_STATISTIC = re.compile(
    r"mean|average|avg|median|min(imum)?|max(imum)?|%? ?rsd|sd|st(d|andard)?\.? ?dev(iation)?"
    r"|lo[dq]|mdl|(detection|reporting) limits?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"[*†‡¹²³]|\(?\w\) |(notes?|source):", re.IGNORECASE)
_WORD = re.compile(r" [a-z]{2}")


def is_statistic(label: Cell) -> bool:
    """Whether a row's label says that it is worked out from the others, as `Average` does."""
    return isinstance(label, str) and bool(_STATISTIC.fullmatch(label.strip(":. ")))


def data_rows(
    rows: Iterable[Row], header: Header, recognise: Recogniser, title: str
) -> Iterator[Row]:
    """Refuses a second table, whose columns would otherwise be read by the first one's header."""
    anchor = header.named[0]
    units = {find_unit(split_heading(heading)[1] or "") for heading in header.headings}
    units |= units_in_title(title).keys()
    repeats = list(map(_filled, header.rows))
    second_table = None
    for row in rows:
        line, cells = row
        if _is_furniture(cells):
            continue
        if second_table and any(map(is_number, cells)):
            raise InvalidInputError(f"{second_table}; give each table a file of its own", "file")
        figure = cells[anchor] if len(cells) > anchor else ""
        if isinstance(figure, str) and not figure[:1].isdigit():
            if _filled(cells) in repeats:
                continue
            if _is_another_header(cells, header, recognise):
                second_table = second_table or f"line {line} gives other headings or units"
            elif not any(is_number(cells[at]) for at in header.named if at < len(cells)):
                stated = units_in_title(" ".join(_filled(cells).values()))
                if others := stated.keys() - units:
                    second_table = f"line {line} changes the unit to {stated[others.pop()]}"
                elif _is_footnote(cells):
                    continue
        yield row


def _filled(cells: list[Cell]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(cells) if (text := as_text(cell))}


def _is_furniture(cells: list[Cell]) -> bool:
    """A comment, a ruled line, or a row of totals."""
    first = cells[0] or next((cell for cell in cells if cell != ""), "")
    if not isinstance(first, str):
        return False
    if first[:1].isalnum():
        return first.lower().rstrip(": ") in _TOTALS
    if first.startswith("#"):
        return not any(map(is_number, cells[1:]))
    return not any(re.search(r"[^\W_]", str(cell)) for cell in cells)


def _is_footnote(cells: list[Cell]) -> bool:
    """A sentence by itself. A lone word may be the id of a row whose figures were forgotten."""
    first, *others = _filled(cells).values()
    if others:  # its commas may have cut it up
        return bool(_FOOTNOTE.match(first)) and not any(map(is_number, [first, *others]))
    return bool(_FOOTNOTE.match(first)) or len(_WORD.findall(first)) >= 3


def _is_another_header(cells: list[Cell], header: Header, recognise: Recogniser) -> bool:
    if has_figures(cells):
        return False
    # A row of data may hold `NA` and `ND`, which read as sodium and neodymium.
    names = set(names_in(cells, recognise)) - {"Na", "Nd"}
    own = [cells[column] for column in header.named if column < len(cells)]
    return len(names) >= min(2, max(len(header.named) - 1, 1)) or states_units(["", *own])
