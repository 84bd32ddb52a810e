"""What the columns beside the oxides are, by the words of their headings."""

import re
from collections.abc import Iterable

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError
from vitrify.tables.glasses import GlassTable

MOST_LINES_LISTED = 20

_LABEL = re.compile(
    r"id|no|nr|num|number|code|ref|index|row|line|order|sample|specimen|glass|melt|batch|lot|run|test"
    r"|trial|rep|replicates?|repeat|duplicate|measurement|year|timestamp|on|at"
    r"|study|source|lab|laboratory"
)


def words_of(name: str) -> list[str]:
    """`testTemp_2` has `test` and `temp`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"([a-z]{2})([A-Z])", r"\1 \2", name).lower())


def name_of(table: GlassTable, column: str) -> str:
    """Its heading without the unit."""
    return table.columns[table.headings.index(table.heading(column))]


def is_label(table: GlassTable, column: str) -> bool:
    """An id, a date or a running number, such as `Sample No.`, `date tested` or `#`."""
    words = words_of(name_of(table, column))
    if not words or "date" in words:
        return True
    return bool(_LABEL.fullmatch(words[-1])) and not table.unit(column)


def figures_of(table: GlassTable, column: str) -> Floats | None:
    """None for a column of text."""
    try:
        return table.numbers(column)
    except InvalidInputError:
        return None


def listed_lines(table: GlassTable, rows: Iterable[int]) -> str:
    lines = [str(table.lines[row]) for row in rows]
    more = f" and {len(lines) - MOST_LINES_LISTED} more" if lines[MOST_LINES_LISTED:] else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(lines[:MOST_LINES_LISTED])}{more}"
