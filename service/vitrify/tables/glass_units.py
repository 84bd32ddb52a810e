"""Whether a table's oxides are by mass or by moles. Both sum to 100, so only its words tell."""

import re
from collections.abc import Iterable

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Row, quoted
from vitrify.tables.grid import Grid
from vitrify.tables.headings import MOLAR, states_moles

BY_MOLES = "mol%"
_BY_MASS = re.compile(r"\b(?:wt|weight|mass)[ .-]*(?:%|percent|fraction)", re.IGNORECASE)
# `SiO2 mol` is what is left of `SiO2 mol%` once `%` is taken as its unit.
_MOLES_IN_HEADING = re.compile(
    rf"[ ,]*[(\[]?(?:in )?(?:{MOLAR.pattern}|\bmol(?:e|ar)?$)s?[)\]]?", re.IGNORECASE
)


def without_moles(heading: str) -> str:
    bare, count = _MOLES_IN_HEADING.subn("", heading[:200].replace("_", " "))
    return bare if count else heading


def _unclear(place: str, named: str = BY_MOLES) -> InvalidInputError:
    return InvalidInputError(
        f"{place} mentions {named}, which leaves the oxides' unit unclear; remove the mention, "
        "and state the unit in the heading of every oxide",
        "file",
    )


def oxide_unit(grid: Grid, stated: dict[int, str | None]) -> str | None:
    """`stated` is the unit in each oxide's heading. None leaves it to the sums to tell."""
    units = {unit for unit in stated.values() if unit}
    if set(stated.values()) == {BY_MOLES}:
        return BY_MOLES
    if mentions := [line for line in grid.title.split("\n") if MOLAR.search(line)]:
        if _BY_MASS.search(grid.title):
            raise InvalidInputError("the title names both mol% and wt%; keep one", "file")
        if not all(map(states_moles, mentions)):
            raise _unclear("the title")
        units = units - {"%"} | {BY_MOLES}
    units = {"wt%" if unit == "%" else unit for unit in units}
    if len(units) > 1:
        cause = f"the oxides are in {' and in '.join(sorted(units))}; give all in one unit"
        raise InvalidInputError(cause, "file")
    if not mentions:
        for column, heading in enumerate(grid.header):
            if MOLAR.search(f"{heading} {grid.unsure_units.get(column)}".replace("_", " ")):
                raise _unclear(f"the column {quoted(heading)}")
        if BY_MOLES in units:
            raise _unclear("a heading")
    return min(units, default=None)


def refuse_other_basis(grid: Grid, unit: str | None, is_headed: bool, rows: Iterable[Row]) -> None:
    """Looks through the notes and the cells beside the oxides. Where `is_headed`, every oxide's
    heading has its unit, and a row's remark may speak of another."""
    other, name = (_BY_MASS, "wt%") if unit == BY_MOLES else (MOLAR, BY_MOLES)
    for line, note in grid.notes.items():
        if other.search(note.text):
            raise _unclear(f"line {line}", name)
    find = other.fullmatch if is_headed else other.search
    seen: set[str] = set()
    for line, cells in rows:
        for cell in cells:
            if isinstance(cell, str) and not cell.replace(".", "").isdigit() and cell not in seen:
                if find(cell.strip()):
                    raise _unclear(f"line {line}", name)
                seen.add(cell)
