"""The columns of a table that make up its glasses, and the mass fractions that they come to."""

import re
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.components import (
    COMPONENT_NAMES,
    LUMPS,
    SUM_TOLERANCE,
    find_component,
    is_whole,
)
from vitrify.chemistry.conversion import as_oxide
from vitrify.chemistry.elements import CUSTOMARY_FORM, HALOGENS
from vitrify.chemistry.species import find_analyte, retained_element
from vitrify.chemistry.spelling import lookalike
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.account import listed
from vitrify.tables.glass_units import STATE_THE_BASIS
from vitrify.tables.grid import Grid
from vitrify.tables.headings import key_of, split_heading

VOLATILES = ("h2o", "co2", "loi", "loss_on_ignition", "o")
_ELEMENTS = CUSTOMARY_FORM.keys() - {"Tl", "Tm", "Tc"}  # those are temperatures as a rule
_FORMULA = re.compile(r"(?!NO$)[A-Z][A-Za-z]?[\d.]*O[\d.x]*|CI|(?i:oth\w+|rest|remainder|balance)")


class Share(NamedTuple):
    """A column that is a part of the glass."""

    name: str
    unit: Unit | None
    oxide: str | None
    """What it counts as. None if it leaves the melt."""


def recognise(name: str) -> str | None:
    return find_component(name) or (name if name[1:] and name in _ELEMENTS else None)


def bad_row(line: int, cause: str) -> InvalidInputError:
    return InvalidInputError(f"line {line}: {cause}", "file")


def shares_in(grid: Grid) -> tuple[dict[int, Share], dict[int, str]]:
    """The parts of the glass, and why each doubtful column is none."""
    shares: dict[int, Share] = {}
    doubts: dict[int, str] = {}
    for at, heading in enumerate(grid.header):
        try:
            if (at or heading) and not grid.is_ignored(at) and (share := _share(heading, grid)):
                if share.oxide and share.oxide in (own.oxide for own in shares.values()):
                    raise InvalidInputError(f"{share.oxide} has two columns")
                shares[at] = share
        except InvalidInputError as error:
            doubts[at] = error.cause
    return shares if any(own.oxide for own in shares.values()) else {}, doubts


def _share(heading: str, grid: Grid) -> Share | None:
    """Raises `InvalidInputError` for a column that may be meant as one."""
    name, stated = split_heading(heading)
    unit, component = None if stated == "%" else amount_unit(stated or ""), find_component(name)
    if stated not in (None, "%") and not (unit and unit.counts == unit.per and unit.size <= 1):
        if component and component not in HALOGENS:
            raise InvalidInputError("give an oxide in wt%, mol% or ppm")
        return None
    if component or key_of(name) in VOLATILES:
        return Share(component or name, unit, component)
    if name in _ELEMENTS:
        if not (unit or grid.mapping.basis):
            cause = f"it names an element, not an oxide. For the element's share, {STATE_THE_BASIS}"
            raise InvalidInputError(cause)
        return Share(name, unit, CUSTOMARY_FORM[name])
    if _FORMULA.fullmatch(name) or (re.search("[01]", name) and lookalike(name, COMPONENT_NAMES)):
        raise InvalidInputError("it looks like an oxide, but none has that name")
    if name[2:] and retained_element(find_analyte(name) or "H"):
        raise InvalidInputError("it names a part of the glass, but not as an oxide or halogen")
    if not name:
        raise InvalidInputError("it has no heading")
    return None


def whole_of(amounts: Floats) -> float:
    return 100 if np.median(amounts.sum(axis=1)) > 10 else 1


def mass_fractions(
    amounts: Floats, shares: list[Share], lines: list[int], *, by_moles: bool
) -> tuple[Floats, str]:
    """Of the oxides that stay, and the unit that they were read in."""
    for row, column in np.argwhere(~((amounts >= 0) & (amounts < 1e10)))[:1]:
        raise bad_row(lines[row], f"{shares[column].name} cannot be {amounts[row, column]:g}")
    sizes = [share.unit.size for share in shares if share.unit]
    is_stated, main = len(sizes) == len(shares), {size for size in sizes if size >= 0.01}
    if len(main) > 1 and not is_stated:
        raise InvalidInputError("the oxides have several units; give each its own", "file")
    if by_moles and len(set(sizes)) < 2:  # tables of fractions are often headed mol% all the same
        whole = whole_of(amounts)
    else:
        bare = amounts.compress([not share.unit for share in shares], axis=1)
        whole = round(1 / max(sizes)) if main or is_stated else whole_of(bare)
        amounts = amounts * [share.unit.size * whole if share.unit else 1 for share in shares]
    units = {100: ("wt%", "mol%"), 1: ("mass fractions", "mole fractions")}
    unit = units.get(int(whole), (f"parts in {whole:g}",) * 2)[by_moles]

    stays, grams = [bool(share.oxide) for share in shares], np.zeros(len(shares))
    for column, (name, _, oxide) in enumerate(shares):
        if not (by_moles and name in LUMPS):
            grams[column] = as_oxide(name, by_moles=by_moles)[1] if oxide else 0
        elif (rows := np.flatnonzero(amounts[:, column])).size:
            raise bad_row(lines[rows[0]], f"{name} has no molar mass; give the oxides in wt%")
    masses = (amounts * grams).compress(stays, axis=1)
    totals = (amounts.compress(stays, axis=1) if by_moles else masses).sum(axis=1).tolist()
    off = [  # a glass may add up with its water, or without it
        row
        for row, (own, every) in enumerate(zip(totals, amounts.sum(axis=1).tolist(), strict=True))
        if not (own and (is_whole(own, whole) or is_whole(every, whole)))
    ]
    if off:
        others = f"; see also line {listed([lines[row] for row in off[1:]], 10)}" if off[1:] else ""
        cause = f"the oxides sum to {totals[off[0]]:.6g}, more than {SUM_TOLERANCE:.0%} off"
        raise bad_row(lines[off[0]], f"{cause} {whole:g} ({unit}){others}")
    return masses / masses.sum(axis=1, keepdims=True), unit
