"""What a table of feeds says about units outside its headings: in titles and notes."""

import re

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import quoted
from vitrify.tables.feed_columns import Column
from vitrify.tables.feed_rows import agreed_unit
from vitrify.tables.grid import Grid
from vitrify.tables.headings import MOLAR, find_unit, units_in_note, units_in_title

_LOOKS_AHEAD = re.compile(r"\b(below|follow\w*|next|here\w*|remaining|rest)\b", re.IGNORECASE)


def common_unit(grid: Grid, asked: str | None) -> str | None:
    """The unit of the analytes whose headings state none."""
    if MOLAR.search(grid.title):
        raise InvalidInputError("the title says mol%; give a feed's oxides by mass", "file")
    stated = list(units_in_title(grid.title).values())
    unit = agreed_unit(stated[0], asked) if len(stated) == 1 else asked
    for column, near in grid.unsure_units.items():
        if find_unit(near) != find_unit(unit or ""):
            raise InvalidInputError(
                f"it is not clear whether {near} holds for it too; give each column its unit",
                f"column {quoted(grid.header[column])}",
            )
    if len(stated) > 1:
        cause = f"the title names {stated[0]} and {stated[1]}; give each column its unit"
        raise InvalidInputError(cause, "file")
    return unit


def notes_to_report(
    grid: Grid, analytes: list[Column], unit: str | None, last_line: int
) -> dict[int, str]:
    """The notes that come back as failed rows, with the cause. Refuses one that may set a unit."""
    used = {find_unit(column.unit or unit or "") for column in analytes}
    causes = {}
    for line, note in grid.notes.items():
        others = [text for it, text in units_in_note(note.text).items() if used != {it}]
        if other := "mol%" if MOLAR.search(note.text) else next(iter(others), None):
            is_aside = line > last_line or (note.is_footnote and not _LOOKS_AHEAD.search(note.text))
            if not is_aside or (unit and not all(column.unit for column in analytes)):
                raise InvalidInputError(
                    f"line {line} changes the unit to {other}, or seems to; "
                    "remove it, and give each column or row its unit",
                    "file",
                )
            if MOLAR.search(note.text) or not units_in_note(note.text).keys() <= used:
                causes[line] = f"this note names {other}; the table's own units were used"
        elif not note.is_footnote:
            causes[line] = "the row has no value for any analyte"
    return causes
