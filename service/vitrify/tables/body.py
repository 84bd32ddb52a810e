"""The rows under a header, less those that are no data: comments, totals, the header again."""

import re
from collections.abc import Iterable, Iterator

from vitrify.errors import InvalidInputError
from vitrify.tables.account import Account
from vitrify.tables.cells import Cell, Row, as_text, is_number
from vitrify.tables.header import Header, Recogniser, has_figures, names_in, states_units

TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}
_STATISTIC = re.compile(
    r"(?P<centre>mean|average|avg|median)|(?P<min>min(?:imum)?)|(?P<max>max(?:imum)?)"
    r"|(?P<spread>%? ?rsd|sd|st(?:d|andard)?\.? ?dev(?:iation)?"
    r"|lo[dq]|mdl|(?:detection|reporting) limits?)",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"[#*†‡¹²³]|\(?\w\) |(notes?|source):", re.IGNORECASE)


def statistic_in(label: Cell) -> str | None:
    """`centre`, `min`, `max` or `spread`, if a row's label is one such as `Average` or `SD`."""
    match = _STATISTIC.fullmatch(label.strip(":. ")) if isinstance(label, str) else None
    return match.lastgroup if match else None


def data_rows(
    rows: Iterable[Row], header: Header, recognise: Recogniser, account: Account
) -> Iterator[Row]:
    """Refuses a second table, whose columns would otherwise be read by the first one's header."""
    anchor = header.named[0]
    left = next(column for column, heading in enumerate(header.headings) if heading)
    repeats = list(map(_filled, header.rows))
    second_table = None
    for row in rows:
        line, cells = row
        first = cells[0] or next((cell for cell in cells[: left + 1] if cell != ""), "")
        if isinstance(first, str) and first.lower().rstrip(": ") in TOTALS:
            account.ignored_lines.add(line)
            continue
        if second_table and any(map(is_number, cells)):
            raise InvalidInputError(f"{second_table}; give each table a file of its own", "file")
        figure = cells[anchor] if len(cells) > anchor else ""
        if isinstance(figure, str) and not figure[:1].isdigit():
            if (filled := _filled(cells)) in repeats:
                continue
            own = [cells[column] for column in header.named if column < len(cells)]
            if _is_comment(list(filled.values())):
                account.pass_over(line, cells)
                continue
            if _is_another_header(cells, own, header, recognise):
                second_table = second_table or f"line {line} gives other headings or units"
            elif not any(map(is_number, own)):
                # A row that waits for its figures may have a unit among its own remarks.
                account.note_units(line, " ".join(map(as_text, [first, *own])))
        yield row


def _filled(cells: list[Cell]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(cells) if (text := as_text(cell))}


def _is_comment(texts: list[str]) -> bool:
    """A ruled line, or one marked as a comment. Any other may be a row that lacks its figures."""
    is_ruled = not any(re.search(r"[^\W_]", text) for text in texts)
    return is_ruled or (bool(_FOOTNOTE.match(texts[0])) and not any(map(is_number, texts)))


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
