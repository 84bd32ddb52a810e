"""What a table of feeds says about units outside its headings: in titles and notes."""

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import quoted
from vitrify.tables.feed_columns import Column
from vitrify.tables.feed_rows import agreed_unit
from vitrify.tables.grid import Grid
from vitrify.tables.headings import MOLAR, find_unit, split_heading, units_in_note, units_in_title


def common_unit(grid: Grid, asked: str | None) -> str | None:
    """The unit of the analytes whose headings state none."""
    if MOLAR.search(grid.title) and not grid.mapping.basis:
        raise InvalidInputError("the title mentions mol%; state the basis, wt% or mol%", "file")
    stated = list(units_in_title(grid.title).values())
    unit = agreed_unit(stated[0], asked) if len(stated) == 1 else asked
    for column, near in grid.unsure_units.items():
        if find_unit(near) != find_unit(unit or "") and not split_heading(grid.header[column])[1]:
            raise InvalidInputError(
                f"it is not clear whether {near} holds for it too; give each column its unit",
                f"column {quoted(grid.typed[column])}",
            )
    if len(stated) > 1:
        cause = f"the title names {stated[0]} and {stated[1]}; give each column its unit"
        raise InvalidInputError(cause, "file")
    return unit


def settle_unit_lines(grid: Grid, analytes: list[Column], unit: str | None, last_line: int) -> None:
    """A note that names another unit can be passed over only under a table that states its own."""
    used = {find_unit(column.unit or unit or "") for column in analytes}
    is_stated = not unit or all(column.unit for column in analytes)
    for line, text in grid.account.unit_lines.items():
        for other in [spelt for own, spelt in units_in_note(text).items() if used != {own}][:1]:
            if is_stated and grid.layout == "rows" and line > last_line:
                grid.account.ignored_lines.add(line)
            else:
                grid.account.refuse_line(line, f"it changes the unit to {other}, or seems to")
