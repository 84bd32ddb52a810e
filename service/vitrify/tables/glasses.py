"""A table of glasses and what was measured on them."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.components import (
    COMPONENT_NAMES,
    is_whole,
)
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.account import ColumnReading, listed, meant
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import (
    Cell,
    Decimals,
    DecimalsPoll,
    Reading,
    as_text,
    is_figure,
    is_number,
    quoted,
)
from vitrify.tables.documents import printable
from vitrify.tables.glass_oxides import (
    Share,
    bad_row,
    mass_fractions,
    recognise,
    shares_in,
    whole_of,
)
from vitrify.tables.glass_units import stated_basis
from vitrify.tables.grid import Grid, find_grid
from vitrify.tables.headings import key_of, split_heading
from vitrify.tables.limits import too_many_rows
from vitrify.tables.source import Source

MOST_GLASSES = 200_000
_SPELT = {0.01: "wt%", 1: "g/g", 1e-6: "ppm"}
"""The unit in which a cell such as `45%` is read, by the size of its column's."""
VERDICTS = dict.fromkeys(("pass", "passed", "yes", "y", "true"), 1.0) | dict.fromkeys(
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
    readings: Sequence[ColumnReading] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What was ignored or assumed."""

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
            if word in VERDICTS or word == "nan":
                readings.append(Reading(VERDICTS.get(word, math.nan)))
            else:
                reading = _read(cells[index], self._decimals, line, column, unit)
                readings.append(reading or Reading(math.nan))
        return readings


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
        raise bad_row(line, f"{name}: {error}") from None
    if reading is None or reading.suffix in ("", unit):
        return reading
    if reading.suffix == "%" and "%" in (unit or ""):
        return reading
    own = Unit.of("wt%" if reading.suffix == "%" else reading.suffix)
    converted = own.converted(reading.value, Unit.of(unit or ""))
    if converted is None:
        raise bad_row(line, f"{name}: {quoted(cell)} is not in a unit that the heading states")
    return reading._replace(value=converted)


def read_glass_table(source: Source) -> GlassTable:
    table = table_in(find_grid(source, recognise, "oxides"), MOST_GLASSES)
    if not table.components:
        raise InvalidInputError("no column names an oxide, such as SiO2", "file")
    return table


def table_in(grid: Grid, most_rows: int) -> GlassTable:
    """A row a glass. It may have no oxides at all."""
    (shares, doubts), account = shares_in(grid), grid.account
    oxides = {at: share.oxide for at, share in shares.items() if share.oxide}
    others = [at for at, text in enumerate(grid.header) if text and at not in oxides]
    poll, count = DecimalsPoll(grid.delimiter), 0
    for line, cells in islice(grid.rows(), most_rows + 1):
        poll.add(line, cells)
        count += 1
    if count > most_rows:
        raise too_many_rows(most_rows)
    _refuse_doubts(grid, doubts)
    decimals, unit = poll.result(), None
    amounts, lines, beside = _glasses(grid, shares, others, decimals)
    if shares:
        units = [shares[at].unit for at in oxides]
        basis = stated_basis(grid, units, zip(lines, beside, strict=True))
        amounts, unit = mass_fractions(amounts, [*shares.values()], lines, by_moles=basis == "mol%")
        unsaid = "" if basis else ", since the file does not say; for moles, state the basis mol%"
        account.remarks.append(f"the oxides were read as {unit}{unsaid}")
    if lost := [share.name for share in shares.values() if not share.oxide]:
        account.remarks.append(f"the oxides are scaled to the whole without {listed(lost)}")
    if hidden := [line for line in lines if line in grid.hidden]:
        account.remarks.append(f"hidden lines, read like the others: {listed(hidden)}")
    for at, heading in enumerate(grid.header):
        name, own_unit = (oxides[at], unit) if at in oxides else split_heading(heading)
        if heading or grid.is_ignored(at) or (not at and grid.has_row_numbers):
            account.columns.append(ColumnReading(grid.place(at), name or None, own_unit))
    headings = tuple(printable(grid.header[at]) for at in others)
    columns = tuple(split_heading(heading)[0] for heading in headings)
    parts = tuple(oxides.values()), amounts, tuple(lines), columns, headings, beside, decimals
    return GlassTable(*parts, readings=account.columns, notes=account.close())


def _refuse_doubts(grid: Grid, doubts: dict[int, str]) -> None:
    """Before the sums, which a column that is not read would put off."""
    ends = [key_of(split_heading(heading)[0]).split("_")[-1].rstrip("s") for heading in grid.header]
    of_units = [at for at, end in enumerate(ends) if end == "unit"]
    of_flags = [at for at, end in enumerate(ends) if end in ("flag", "qual", "qualifier")]
    seen: dict[int, set[Cell]] = {at: set() for at in (*doubts, *of_units, *of_flags)}
    for _, cells in grid.rows() if seen else ():
        for at, own in seen.items():
            own.update(cells[at : at + 1])
    for at, own in seen.items():
        if at in of_units:
            units = {amount_unit(text[:64]) for text in map(as_text, own) if text}
            if len(units) > 1 or not all(unit and unit.counts == unit.per for unit in units):
                grid.account.refuse_column(grid.place(at), "give a unit in its column's heading")
        elif at in of_flags:
            if any(re.fullmatch(r"U[JB]?|[<>R]|ND", as_text(cell).upper()) for cell in own):
                grid.account.refuse_column(grid.place(at), "write a bound in its result, as <0.01")
        elif any(map(is_figure, own)):
            likely = meant(grid.header[at], COMPONENT_NAMES)
            grid.account.refuse_column(grid.place(at), doubts[at], likely)
    grid.account.close()


def _glasses(
    grid: Grid, shares: dict[int, Share], others: list[int], decimals: Decimals
) -> tuple[Floats, list[int], list[list[Cell]]]:
    """Their amounts, lines and other cells, without captions and rows of statistics."""
    amounts, lines, beside, kinds = array("d"), list[int](), list[list[Cell]](), dict[int, str]()
    needed = max(shares, default=0) + 1
    for line, cells in grid.rows():
        statistic = statistic_in(cells[0]) if shares else None
        if shares and not any(map(as_text, cells[1:])) and not is_number(cells[0]):
            grid.account.pass_over(line, cells)
            continue
        try:
            if fault := grid.shape_fault(cells, needed) or grid.faults.get(line):
                raise bad_row(line, fault)
            own = _amounts(cells, shares, decimals, line)
        except InvalidInputError:
            if not statistic:  # which may hold `#DIV/0!` for the RSD of an absent oxide
                raise
            statistic = "centre"
        if statistic == "centre":
            grid.account.ignored_lines.add(line)
            continue
        if statistic:
            kinds[len(lines)] = statistic
        amounts.extend(own)
        lines.append(line)
        beside.append([cells[at] if at < len(cells) else "" for at in others])
    table = np.array(amounts).reshape(len(lines), len(shares))
    skipped = _worked_out(table, kinds) if 0 < len(kinds) < len(lines) else []
    for row in reversed(skipped):
        grid.account.ignored_lines.add(lines.pop(row))
        del beside[row]
    if not lines:
        raise InvalidInputError(f"there are no {'glasses' if shares else 'rows'} in it", "file")
    return np.delete(table, skipped, axis=0), lines, beside


def _amounts(
    cells: list[Cell], shares: dict[int, Share], marks: Decimals, line: int
) -> list[float]:
    try:
        return list(map(float if marks.mark == "." else marks.bare, [cells[at] for at in shares]))
    except ValueError:
        readings = (
            None
            if cells[at] == ""
            else _read(cells[at], marks, line, name, _SPELT.get(unit.size) if unit else "%")
            for at, (name, unit, _) in shares.items()
        )
        return [reading.value if reading else 0.0 for reading in readings]


def _worked_out(amounts: Floats, kinds: dict[int, str]) -> list[int]:
    """Which of the rows named as extremes or spreads are so. `SD` may also be a glass's name."""
    glasses = np.delete(amounts, list(kinds), axis=0)
    whole, extremes = whole_of(glasses), {"min": glasses.min(axis=0), "max": glasses.max(axis=0)}
    return [
        row
        for row, kind in kinds.items()
        if not is_whole(amounts[row].sum(), whole)
        or (kind in extremes and np.allclose(amounts[row], extremes[kind], atol=whole * 1e-4))
    ]
