"""A table of glasses and what was measured on them."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.components import (
    COMPONENT_NAMES,
    LUMPS,
    SUM_TOLERANCE,
    find_component,
    is_whole,
)
from vitrify.chemistry.conversion import as_oxide
from vitrify.chemistry.elements import CUSTOMARY_FORM, HALOGENS
from vitrify.chemistry.spelling import lookalike, nearest
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.account import ColumnReading, listed
from vitrify.tables.body import statistic_in
from vitrify.tables.cells import (
    Cell,
    Decimals,
    DecimalsPoll,
    Reading,
    Row,
    as_text,
    is_figure,
    is_number,
    quoted,
)
from vitrify.tables.documents import printable
from vitrify.tables.glass_units import STATE_THE_BASIS, stated_basis
from vitrify.tables.grid import Grid, find_grid
from vitrify.tables.headings import key_of, split_heading
from vitrify.tables.limits import too_many_rows
from vitrify.tables.source import Source

MOST_GLASSES = 200_000
VOLATILES = ("h2o", "co2", "loi", "loss_on_ignition", "o")
_FORMULA = re.compile(r"[A-Z][A-Za-z]?[\d.]*[oO0][\d.x]+|[A-Z][a-z]?\d*O|[AC][1I]|(?i:oth\w+)")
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
    if reading is None or reading.suffix in ("", unit) or (unit or "").endswith(reading.suffix):
        return reading
    value = Unit.of(reading.suffix).converted(reading.value, Unit.of(unit or ""))
    if value is None and (reading.suffix != "%" or unit):
        raise _bad_row(line, f"{name}: {quoted(cell)} is not a number in the column's unit")
    return reading._replace(value=reading.value / 100 if value is None else value)


class _Share(NamedTuple):
    """A column that is a part of the glass."""

    name: str
    unit: Unit | None
    stays: bool


def _share(grid: Grid, at: int) -> _Share | str | None:
    """None for a column beside the glass, and the cause for one that may be meant as a part."""
    name, stated = split_heading(grid.header[at])
    unit, component = amount_unit(stated or ""), find_component(name)
    is_share = not stated or (unit is not None and unit.quantity in ("mass/mass", "moles/moles"))
    unit = None if stated == "%" else unit
    if not is_share:
        return (
            "give an oxide in wt%, mol% or ppm" if component and component not in HALOGENS else None
        )
    if component or key_of(name) in VOLATILES:
        return _Share(component or name, unit, bool(component))
    if name in CUSTOMARY_FORM:
        if unit or grid.mapping.basis:
            return _Share(name, unit, True)
        return f"it names an element, not an oxide; if its figures are the element's, {STATE_THE_BASIS}"
    if _FORMULA.fullmatch(name) or lookalike(name, COMPONENT_NAMES):
        return "it looks like an oxide, but none has that name"
    return None if name else "it has no heading"


def _shares(grid: Grid) -> tuple[dict[int, _Share], dict[int, str]]:
    """The parts of the glass, and why each doubtful column is none."""
    shares: dict[int, _Share] = {}
    doubts: dict[int, str] = {}
    oxides = set()
    for at in range(len(grid.header)):
        share = None if grid.is_ignored(at) or not (at or grid.header[at]) else _share(grid, at)
        if isinstance(share, _Share) and share.stays:
            oxide = as_oxide(share.name, by_moles=False)[0]
            share = f"{oxide} has two columns" if oxide in oxides else share
            oxides.add(oxide)
        if isinstance(share, _Share):
            shares[at] = share
        elif share:
            doubts[at] = share
    return shares, doubts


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
    amounts: Floats, shares: list[_Share], lines: list[int], basis: str | None
) -> tuple[Floats, str]:
    """Of the oxides that stay, and the unit that they were read in."""
    for row, column in np.argwhere(~((amounts >= 0) & (amounts < 1e10)))[:1]:
        raise _bad_row(lines[row], f"{shares[column].name} cannot be {amounts[row, column]:g}")
    by_moles, stays = basis == "mol%", [share.stays for share in shares]
    sizes = {share.unit.size for share in shares if share.unit}
    if len(sizes) > 1 and not all(share.unit for share in shares):
        raise InvalidInputError("the oxides have several units; give each column its own", "file")
    size = (
        max(sizes) if sizes and not by_moles else 0.01 if np.median(amounts.sum(axis=1)) > 10 else 1
    )
    amounts = amounts * [
        share.unit.size if share.unit and len(sizes) > 1 else size for share in shares
    ]
    factors = []
    for (name, _, is_kept), column in zip(shares, amounts.T, strict=True):
        if by_moles and name in LUMPS and column.any():
            line = lines[column.argmax()]
            raise _bad_row(line, f"{name} has no molar mass; give the oxides in wt%")
        is_counted = is_kept and not (by_moles and name in LUMPS)
        factors.append(as_oxide(name, by_moles=by_moles)[1] if is_counted else 0)
    masses = (amounts * factors)[:, stays]
    # A glass may add up with its water, or without it.
    totals = (amounts[:, stays] if by_moles else masses).sum(axis=1).tolist()
    pairs = enumerate(zip(totals, amounts.sum(axis=1).tolist(), strict=True))
    unit = {0.01: basis or "wt%", 1: "mole fractions" if by_moles else "mass fractions"}.get(
        size, "ppm"
    )
    if off := [
        row for row, (own, every) in pairs if not (is_whole(own, 1) or (own and is_whole(every, 1)))
    ]:
        others = f"; see also line {listed([lines[row] for row in off[1:]], 10)}" if off[1:] else ""
        cause = f"the oxides sum to {totals[off[0]] / size:.6g}, more than {SUM_TOLERANCE:.0%} off"
        raise _bad_row(lines[off[0]], f"{cause} {1 / size:g} ({unit}){others}")
    return masses / masses.sum(axis=1, keepdims=True), unit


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


def recognise(name: str) -> str | None:
    return find_component(name) or (name if name[1:] and name in CUSTOMARY_FORM else None)


def read_glass_table(source: Source) -> GlassTable:
    table = table_in(find_grid(source, recognise, "oxides"), MOST_GLASSES)
    if not table.components:
        raise InvalidInputError("no column names an oxide, such as SiO2", "file")
    return table


def table_in(grid: Grid, most_rows: int) -> GlassTable:
    """A row a glass. It may have no oxides at all."""
    (shares, doubts), account = _shares(grid), grid.account
    if not any(share.stays for share in shares.values()):
        shares = {}
    names = tuple(share.name for share in shares.values())
    kept = [at for at, share in shares.items() if share.stays]
    others = [at for at, text in enumerate(grid.header) if text and at not in kept]

    poll, rows = DecimalsPoll(grid.delimiter), []
    for line, cells in islice(grid.rows(), most_rows + 1):
        poll.add(line, cells)
        rows.append((line, cells))
    if len(rows) > most_rows:
        raise too_many_rows(most_rows)
    _refuse_doubts(grid, rows, doubts)
    decimals, amounts, kinds = poll.result(), array("d"), dict[int, str]()
    lines: list[int] = []
    other_cells: list[list[Cell]] = []
    for line, cells in rows:
        statistic = statistic_in(cells[0]) if shares else None
        if not any(map(as_text, cells[1:])) and not is_number(cells[0]) and shares:
            account.pass_over(line, cells)
            continue
        try:
            if fault := grid.shape_fault(cells, max(shares, default=0) + 1) or (
                not statistic and grid.faults.get(line)
            ):
                raise _bad_row(line, fault)
            own = _amounts([cells[at] for at in shares], names, decimals, line)
        except InvalidInputError:
            if not statistic:  # which may hold `#DIV/0!` for the RSD of an absent oxide
                raise
            statistic = "centre"
        if statistic == "centre":
            account.ignored_lines.add(line)
            continue
        if statistic:
            kinds[len(lines)] = statistic
        amounts.extend(own)
        lines.append(line)
        other_cells.append([cells[at] if at < len(cells) else "" for at in others])
    table = np.array(amounts).reshape(len(lines), len(shares))
    skipped = _worked_out(table, kinds) if kinds else []
    for row in reversed(skipped):
        account.ignored_lines.add(lines.pop(row))
        del other_cells[row]
    if not lines:
        raise InvalidInputError("there are no glasses in it", "file")
    table, unit = np.delete(table, skipped, axis=0), None
    if shares:
        units = [share.unit for share in shares.values() if share.stays]
        basis = stated_basis(grid, units, zip(lines, other_cells, strict=True))
        table, unit = _fractions(table, list(shares.values()), lines, basis)
        unsaid = "" if basis else ", since the file does not say; for moles, state the basis mol%"
        account.remarks.append(f"the oxides were read as {unit}{unsaid}")
    if lost := [share.name for share in shares.values() if not share.stays]:
        account.remarks.append(f"the oxides are scaled to the whole without {listed(lost)}")
    if hidden := [line for line in lines if line in grid.hidden]:
        account.remarks.append(f"hidden lines, read like the others: {listed(hidden)}")
    components = {at: as_oxide(shares[at].name, by_moles=False)[0] or "" for at in kept}
    for at, heading in enumerate(grid.header):
        name, own_unit = (components[at], unit) if at in kept else split_heading(heading)
        if grid.typed[at] or heading or grid.is_ignored(at):
            account.columns.append(ColumnReading(grid.place(at), name or None, own_unit))
    headings = tuple(printable(grid.header[at]) for at in others)
    columns = tuple(split_heading(heading)[0] for heading in headings)
    parts = tuple(components.values()), table, tuple(lines), columns, headings, other_cells
    return GlassTable(*parts, decimals, readings=account.columns, notes=account.close())


def _refuse_doubts(grid: Grid, rows: list[Row], doubts: dict[int, str]) -> None:
    """Before the sums, which a column that is not read would put off."""
    for at, heading in enumerate(grid.header):
        cells = (own[at] for _, own in rows if at < len(own) and own[at] != "")
        name = split_heading(heading)[0]
        if at in doubts and any(map(is_figure, cells)):
            likely = CUSTOMARY_FORM.get(name) or nearest(name, COMPONENT_NAMES) or "HEADING"
            grid.account.refuse_column(grid.place(at), doubts[at], likely)
        elif key_of(name).split("_")[-1] in ("unit", "units"):
            units = {amount_unit(as_text(cell)[:64]) for cell in cells}
            if (
                any(unit is None or unit.per not in ("mass", "moles") for unit in units)
                or len(units) > 1
            ):
                grid.account.refuse_column(grid.place(at), "give a unit in its column's heading")
    grid.account.close()
