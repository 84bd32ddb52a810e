"""A table of glasses and what was measured on them."""

import math
import re
from array import array
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.components import (
    COMPONENT_NAMES,
    OTHERS,
    SUM_TOLERANCE,
    find_component,
    is_whole,
)
from vitrify.chemistry.elements import HALOGENS, formula_weight
from vitrify.chemistry.feed import OXIDE_WHOLE
from vitrify.chemistry.spelling import lookalike, suggestion
from vitrify.errors import InvalidInputError
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import Cell, Decimals, DecimalsPoll, Reading, as_text, is_number, quoted
from vitrify.tables.documents import document_grid, open_document, printable
from vitrify.tables.glass_units import BY_MOLES, oxide_unit, refuse_other_basis, without_moles
from vitrify.tables.grid import Grid, delimited_grid, kind_of, workbook_grid
from vitrify.tables.headings import find_unit, is_misspelt, key_of, split_heading
from vitrify.tables.limits import too_many_rows

MOST_GLASSES = 200_000
_VERDICTS = dict.fromkeys(("pass", "passed", "yes", "y", "true"), 1.0) | dict.fromkeys(
    ("fail", "failed", "no", "n", "false"), 0.0
)


@dataclass(frozen=True)
class GlassTable:
    components: tuple[str, ...]
    glasses: Floats
    """(glasses, components), mass fractions that sum to 1."""
    lines: tuple[int, ...]
    columns: tuple[str, ...]
    """The names of the other columns, without their units."""
    headings: tuple[str, ...]
    _cells: list[list[Cell]]
    _decimals: Decimals

    def numbers(self, column: str) -> Floats:
        """NaN where not measured, 1 and 0 for pass and fail, and the bound for `<0.01`."""
        return np.array([reading.value for reading in self._readings(column)])

    def bounds(self, column: str) -> Integers:
        """For each of `numbers`: -1 if the truth lies below it, 1 if above, and otherwise 0."""
        return np.array([reading.bound for reading in self._readings(column)], np.intp)

    def texts(self, column: str) -> list[str]:
        index = self._index(column)
        return [printable(as_text(cells[index])) for cells in self._cells]

    def heading(self, column: str) -> str:
        return self.headings[self._index(column)]

    def unit(self, column: str) -> str | None:
        return split_heading(self.heading(column))[1]

    def _index(self, column: str) -> int:
        for names, spell in (
            (self.headings, str),
            (self.headings, key_of),
            (self.columns, key_of),
        ):
            matches = [index for index, name in enumerate(names) if spell(name) == spell(column)]
            if len(matches) == 1:
                return matches[0]
        if matches:
            choices = " and ".join(quoted(self.headings[index]) for index in matches[:10])
            raise InvalidInputError(f"it could be {choices}", f"column {quoted(column)}")
        raise InvalidInputError(
            f"there is none; besides oxides the table has {', '.join(self.columns) or 'nothing'}",
            f"column {quoted(column)}",
        )

    def _readings(self, column: str) -> list[Reading]:
        index, unit = self._index(column), self.unit(column)
        readings = []
        for line, cells in zip(self.lines, self._cells, strict=True):
            word = as_text(cells[index]).lower()
            if word in _VERDICTS or word == "nan":
                readings.append(Reading(_VERDICTS.get(word, math.nan)))
            else:
                reading = _read(cells[index], self._decimals, line, column, unit)
                readings.append(reading or Reading(math.nan))
        return readings


def _bad_row(line: int, cause: str) -> InvalidInputError:
    return InvalidInputError(f"line {line}: {cause}", "file")


def _read(cell: Cell, decimals: Decimals, line: int, name: str, unit: str | None) -> Reading | None:
    try:
        value = decimals.bare(cell)
        if math.isfinite(value):
            return Reading(value)
    except ValueError:
        pass
    try:
        reading = decimals.read(cell)
    except ValueError as error:
        raise _bad_row(line, f"{name}: {error}") from None
    if reading and reading.suffix not in ("", unit):
        raise _bad_row(line, f"{name}: {quoted(cell)} is not a number")
    return reading


def _recognise(name: str) -> str | None:
    return find_component(without_moles(name))


def _is_slip(name: str, numeric: bool) -> bool:
    if not re.fullmatch(r"\w{1,2}\d*[oO0]\d*|[AC][1I]|(?i:oth\w+)", name):
        return False
    return bool(lookalike(name, COMPONENT_NAMES)) or (
        numeric and is_misspelt(name, COMPONENT_NAMES)
    )


def _oxide_columns(grid: Grid) -> tuple[dict[str, int], dict[int, str | None]]:
    """The position of each component, and the unit that the heading there states."""
    positions: dict[str, int] = {}
    units: dict[int, str | None] = {}
    numeric = grid.numeric_columns()
    for position, heading in enumerate(grid.header):
        name, stated = split_heading(bare := without_moles(heading))
        field = f"column {quoted(heading)}"
        unit = find_unit(stated or "")
        by_mass = not stated or (unit is not None and unit[0] in OXIDE_WHOLE)
        component = find_component(name)
        if component and by_mass:
            if positions.setdefault(component, position) != position:
                raise InvalidInputError(f"{component} has two columns; keep one", field)
            by_heading = unit[0] if unit and stated != "%" else stated
            units[position] = BY_MOLES if bare != heading else by_heading
        elif component and component not in HALOGENS:
            raise InvalidInputError("give oxides in wt%, in mol% or as mass fractions", field)
        elif not component and _is_slip(name, position in numeric):
            hint = suggestion(name, COMPONENT_NAMES)
            raise InvalidInputError(f"it looks like an oxide, but none has that name{hint}", field)
    if not positions:
        raise InvalidInputError("no column names an oxide, such as SiO2", "file")
    return positions, units


def _amounts(
    cells: list[Cell], names: tuple[str, ...], decimals: Decimals, line: int
) -> list[float]:
    try:
        return list(map(float if decimals.mark == "." else decimals.bare, cells))
    except ValueError:
        readings = [
            None if cell == "" else _read(cell, decimals, line, name, "%")
            for name, cell in zip(names, cells, strict=True)
        ]
        return [reading.value if reading else 0.0 for reading in readings]


def _fractions(
    amounts: Floats, names: tuple[str, ...], lines: list[int], stated: str | None
) -> Floats:
    for row, column in np.argwhere(~((amounts >= 0) & (amounts < 1e6)))[:1]:
        raise _bad_row(lines[row], f"{names[column]} cannot be {amounts[row, column]:g}")
    totals = amounts.sum(axis=1)
    likely = "wt%" if np.median(totals) > 10 else "mass_fraction"
    unit = stated or likely
    whole = OXIDE_WHOLE[likely if unit == BY_MOLES else unit]
    if off := [row for row, total in enumerate(totals.tolist()) if not is_whole(total, whole)]:
        others = ", ".join(str(lines[row]) for row in off[1:11]) + (", ..." if off[11:] else "")
        raise _bad_row(
            lines[off[0]],
            f"the oxides sum to {totals[off[0]]:.6g}, more than {SUM_TOLERANCE:.0%} off {whole:g} "
            f"({unit})" + (f"; see also line {others}" if others else ""),
        )
    if unit == BY_MOLES:
        if OTHERS in names and (rows := np.flatnonzero(amounts[:, names.index(OTHERS)])).size:
            raise _bad_row(lines[rows[0]], f"{OTHERS} has no molar mass; give the oxides in wt%")
        amounts = amounts * [0 if name == OTHERS else formula_weight(name) for name in names]
    fractions: Floats = amounts / amounts.sum(axis=1, keepdims=True)
    return fractions


def _worked_out(amounts: Floats, kinds: dict[int, str]) -> list[int]:
    """Which of the rows named as extremes or spreads are so. `SD` may also be a glass's name."""
    glasses = np.delete(amounts, list(kinds), axis=0)
    if not len(glasses):
        return []
    whole = 100 if np.median(glasses.sum(axis=1)) > 10 else 1
    extremes = {"min": glasses.min(axis=0), "max": glasses.max(axis=0)}
    return [
        row
        for row, kind in kinds.items()
        if not is_whole(amounts[row].sum(), whole)
        or (kind in extremes and np.allclose(amounts[row], extremes[kind], atol=whole * 1e-4))
    ]


def read_glass_table(path: Path, *, name: str | None = None) -> GlassTable:
    """Read a row a glass. `name` is the user's name for the file."""
    kind = kind_of(path, name)
    if kind == "json":
        grid = document_grid(open_document(path, name))
    else:
        grid = (workbook_grid if kind == "workbook" else delimited_grid)(path, _recognise, "oxides")
    positions, units = _oxide_columns(grid)
    unit = oxide_unit(grid, units)
    components, oxides = tuple(positions), list(positions.values())
    others = [index for index, text in enumerate(grid.header) if text and index not in oxides]

    poll = DecimalsPoll(grid.delimiter)
    for count, (line, cells) in enumerate(islice(grid.rows(), MOST_GLASSES + 1)):
        if count == MOST_GLASSES:
            raise too_many_rows(MOST_GLASSES)
        poll.add(line, cells)
    decimals = poll.result()

    amounts = array("d")
    lines: list[int] = []
    other_cells: list[list[Cell]] = []
    kinds: dict[int, str] = {}
    for line, cells in grid.rows():
        statistic = statistic_in(cells[0])
        is_caption = not any(map(as_text, cells[1:])) and not (
            oxides[0] == 0 and is_number(cells[0])
        )
        if is_caption or statistic == "centre":
            continue
        try:
            if fault := grid.shape_fault(cells, max(oxides) + 1):
                raise _bad_row(line, fault)
            amounts.extend(_amounts([cells[index] for index in oxides], components, decimals, line))
        except InvalidInputError:
            if statistic:  # such as `#DIV/0!` for the RSD of an absent oxide
                continue
            raise
        if statistic:
            kinds[len(lines)] = statistic
        lines.append(line)
        other_cells.append([cells[index] if index < len(cells) else "" for index in others])
    refuse_other_basis(grid, unit, all(units.values()), zip(lines, other_cells, strict=True))
    table = np.array(amounts).reshape(len(lines), len(oxides))
    skipped = _worked_out(table, kinds) if kinds else []
    for row in reversed(skipped):
        del lines[row], other_cells[row]
    if not lines:
        raise InvalidInputError("there are no glasses in it", "file")
    headings = tuple(printable(grid.header[index]) for index in others)
    return GlassTable(
        components,
        _fractions(np.delete(table, skipped, axis=0), components, lines, unit),
        tuple(lines),
        tuple(split_heading(heading)[0] for heading in headings),
        headings,
        other_cells,
        decimals,
    )
