"""Whether a table's oxides are by mass or by moles. Both sum to 100, so only its words tell."""

import re
from collections.abc import Collection, Iterable, Iterator

from vitrify.chemistry.units import Unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Row, quoted
from vitrify.tables.grid import Grid
from vitrify.tables.headings import MOLAR, states_moles

_BY_MASS = re.compile(r"\b(?:wt|weight|mass)[ .-]*(?:%|percent|fraction)", re.IGNORECASE)
STATE_THE_BASIS = "give --basis wt% or --basis mol% (over HTTP, the mapping's basis)"


def stated_basis(grid: Grid, units: Collection[Unit | None], remarks: Iterable[Row]) -> str | None:
    """`wt%`, `mol%`, or None if nothing says. `units` are those in the oxides' headings."""
    said = {"mol%" if unit.per == "moles" else "wt%" for unit in units if unit}
    title = grid.title.split("\n")
    if is_titled := any(map(states_moles, title)):
        said.add("mol%")
    if len(said := said | ({grid.mapping.basis} if grid.mapping.basis else set())) > 1:
        raise InvalidInputError("the oxides are in mol% and in wt%; give all in one unit", "file")
    basis, is_headed = min(said, default=None), all(units)
    if grid.mapping.basis:
        return basis
    other, name = (_BY_MASS, "wt%") if basis == "mol%" else (MOLAR, "mol%")

    def mentions() -> Iterator[str]:
        if basis == "mol%" and not (is_titled or is_headed):
            yield "a heading mentions mol%"
        if not (is_headed and basis == "mol%"):
            yield from (f"the title mentions {name}" for line in title if other.search(line))
            for at, heading in enumerate(grid.header):
                if other.search(f"{heading} {grid.unsure_units.get(at)}".replace("_", " ")):
                    yield f"the column {quoted(heading)} mentions {name}"
        noted = grid.account.unit_lines.items()
        yield from (f"line {line} mentions {name}" for line, text in noted if other.search(text))
        # Where every oxide's heading has its unit, a row's remark may speak of another.
        find = other.fullmatch if is_headed else other.search
        texts = {
            it: line
            for line, cells in remarks
            for it in cells
            if (isinstance(it, str) and it[-1:] > "9") or "%" in str(it)
        }
        yield from (
            f"line {line} mentions {name}" for it, line in texts.items() if find(str(it).strip())
        )

    if mention := next(mentions(), None):
        raise InvalidInputError(
            f"{mention}, so the oxides' unit is unclear; {STATE_THE_BASIS}", "file"
        )
    return basis or ("wt%" if _BY_MASS.search(grid.title) else None)
