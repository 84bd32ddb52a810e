"""What each column of a table of feeds means."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from vitrify.chemistry.conversion import analyte_unit, main_element, trace_unit
from vitrify.chemistry.feed import SIZES
from vitrify.chemistry.report import FEED_MASS
from vitrify.chemistry.species import (
    ANALYTE_NAMES,
    LOSS_ON_IGNITION,
    analyte_name,
    find_analyte,
    find_nuclide,
)
from vitrify.chemistry.units import amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import is_number, quoted
from vitrify.tables.grid import Grid
from vitrify.tables.headings import id_column, is_harmless, key_of, split_heading, units_in_title

Role = Literal[
    "analyte", "id", "unit", "size", "rsd", "analyte_rsd", "trace", "density", "multiplier",
    "unit_of", "qualifier_of",
]  # fmt: skip

_SIZE = re.compile(
    r"(?:(?:feed|batch|waste)_)?(vessel_volume|volume|vol|oxide_?mass|glass_?mass|feed_mass)"
    r"(?:_|$)(.*)"
)
_DECORATION = re.compile(
    r"^(feed\.)?(composition\.)?(conc(entration)?\b\.?( of)? )?|[ _]conc(entration)?\.?$"
    r"|(?<=[a-z])[ _-]?\d{3}(\.\d+ ?(nm)?| ?nm)( (axial|radial))?$",  # a wavelength
    re.IGNORECASE,
)
_ANALYTE_RSD = re.compile(r"%?rsd[ _.:]+(.+)|(.+?)[ _.]+%?rsd", re.IGNORECASE)
_COMPANION = re.compile(r"(.+)_(?:(units?)|flags?|qual|qualifiers?)")
# A curie of these weighs from half a tonne up.
_HEAVY_NUCLIDES = ("U-235", "U-238", "Th-232")


class Column(NamedTuple):
    position: int
    role: Role
    name: str
    unit: str | None = None
    scale: float = 1.0
    form: str | None = None
    """What an analyte is reported as, or the unit in which the plant counts a trace."""
    is_part: bool = False
    """Whether it is added to another column of the same analyte."""

    @property
    def meaning(self) -> str:
        part = {"analyte_rsd": " rsd", "unit_of": " unit", "qualifier_of": " qualifier"}
        form = f" as {self.form}" if self.form and self.role == "analyte" else ""
        return self.name + part.get(self.role, form)


@lru_cache(maxsize=4096)
def _analyte_in(name: str) -> tuple[str | None, str | None]:
    """The analyte of a heading such as `[P]`, `P 213.6 nm` or `NO3 as N`, and any other form."""
    name = _DECORATION.sub("", name)
    name = name[1:-1] if name[:1] + name[-1:] == "[]" else name
    if key_of(name) in ("loi", "loss_on_ignition"):
        return LOSS_ON_IGNITION, None
    first, *rest = re.split(r" as |-(?=[NPSC]$)", name, maxsplit=1)
    measured, form = find_analyte(first), find_analyte("".join(rest))
    if measured and form and main_element(measured) == (element := main_element(form) or ""):
        return (measured, form) if element in ("C", "N") else (form, None)
    return find_analyte(name), None


@lru_cache(maxsize=4096)
def recognise(name: str) -> str | None:
    """The analyte or nuclide that a heading names: the header is found by these."""
    return _analyte_in(name)[0] or find_nuclide(name)


def feed_columns(grid: Grid, traces: Mapping[str, str]) -> tuple[list[Column], dict[int, str]]:
    """The columns that are read, and why each doubtful one is not. `traces` gives their units."""
    parts = [split_heading(heading) for heading in grid.header]
    keys = [key_of(_DECORATION.sub("", name)) for name, _ in parts]
    read: dict[int, Column] = {}
    doubts: dict[int, str] = {}
    for at, (name, unit) in enumerate(parts):
        try:
            if not grid.is_ignored(at) and (column := _column(at, name, unit, traces)):
                read[at] = _beside_the_others(grid, column, read)
        except InvalidInputError as error:
            doubts[at] = error.cause
    owners = {keys[at]: column.name for at, column in read.items()}
    for at, key in enumerate(keys):
        if (match := _COMPANION.fullmatch(key)) and match[1] in owners:
            read[at] = Column(at, "unit_of" if match[2] else "qualifier_of", owners[match[1]])
    ids = _column_of_labels(grid) if (named := id_column(keys)) is None else named
    if ids is not None and ids not in read and not amount_unit(parts[ids][1] or ""):
        read[ids] = Column(ids, "id", "id")

    by_row = {column.name for column in read.values() if column.role == "unit_of"}
    elements = {main_element(it.name) for it in read.values() if it.role == "analyte"}
    for at, (name, _) in enumerate(parts):
        own, nuclide = read.get(at), find_nuclide(name) or ""
        if own and own.role == "density" and not _needs_density(list(read.values()), grid):
            del read[at]
        elif own and own.role in ("size", "density") and not (own.unit or own.name in by_row):
            doubts[read.pop(at).position] = "it states no unit"
        elif own and own.role == "analyte" and nuclide:
            grid.account.remarks.append(f"{name} is counted as {own.name}")
        elif not own and nuclide in _HEAVY_NUCLIDES and nuclide.split("-")[0] not in elements:
            doubts.setdefault(at, "its mass may count in the glass, so give it by mass")
    doubts = {at: why for at, why in doubts.items() if at not in read and not grid.is_ignored(at)}
    return sorted(read.values(), key=lambda column: column.role != "analyte"), doubts


def _needs_density(columns: list[Column], grid: Grid) -> bool:
    """Unless every result is known to be per litre."""
    usual = grid.mapping.unit or next(iter(units_in_title(grid.title).values()), "")
    results = (it for it in columns if it.role == "analyte" or (it.role == "trace" and it.unit))
    units = (amount_unit(column.unit or usual) for column in results)
    by_row = any(column.role == "unit_of" or column.name == FEED_MASS for column in columns)
    return by_row or not all(unit and unit.per == "volume" for unit in units)


def _beside_the_others(grid: Grid, column: Column, read: dict[int, Column]) -> Column:
    """Columns that a mapping gives to one analyte, such as its isotopes, are added."""
    for other in (it for it in read.values() if it[1:3] == column[1:3]):
        is_mapped = all(grid.header[at] != grid.typed[at] for at in (other[0], column[0]))
        if is_mapped and column.role == "analyte" and other.unit == column.unit:
            grid.account.remarks.append(f"two columns are added up to give {column.name}")
            return column._replace(is_part=True)
        if grid.layout != "long":  # there, each sample may use another of them
            first = quoted(grid.typed[other.position])
            raise InvalidInputError(f"{first} is {column.name} too: ignore one, or map both to add")
    return column


def _column_of_labels(grid: Grid) -> int | None:
    """The first column that is not empty, if it holds names or dates that tell the rows apart."""
    for at, heading in enumerate(grid.typed):
        labels = [cell for _, cells in grid.sample for cell in cells[at : at + 1]]
        if heading or any(labels):
            is_remark = key_of(heading).startswith(("note", "comment", "remark"))
            is_apart = 2 * len(set(labels)) > len(labels) and not (
                heading and any(map(is_number, labels))
            )
            return at if is_apart and not (is_remark or grid.is_ignored(at)) else None
    return None


def _trace_in(name: str, traces: Iterable[str]) -> str | None:
    key, nuclide = key_of(_DECORATION.sub("", name)), find_nuclide(name)
    for trace in traces:
        is_named = key == f"traces_{key_of(trace)}" or (
            key == key_of(trace) and not find_analyte(name)
        )
        if is_named or (nuclide and nuclide == find_nuclide(trace)):
            return trace
    return None


def _column(at: int, name: str, unit: str | None, traces: Mapping[str, str]) -> Column | None:
    """None if it cannot matter. Raises `InvalidInputError` if it might, and cannot be read."""
    key, nuclide = key_of(_DECORATION.sub("", name)), find_nuclide(name)
    percent = 0.01 if "%" in f"{name}{unit}" else 1.0
    if trace := _trace_in(name, traces):
        trace_unit(unit, traces[trace])
        return Column(at, "trace", trace, unit, form=traces[trace])
    if key in ("unit", "units"):
        return Column(at, "unit", "unit")
    if key in ("rsd", "volume_rsd"):
        return Column(at, "rsd", key, scale=percent)
    if key == "multiplier":
        return Column(at, "multiplier", key)
    if key in ("density", "bulk_density", "specific_gravity", "spg", "sg"):
        return Column(at, "density", "density", unit if "density" in key else "g/mL")
    if match := _ANALYTE_RSD.fullmatch(f"{name} {unit}" if key_of(unit or "") == "rsd" else name):
        measured = match[1] or match[2]
        if (analyte := _analyte_in(measured)[0] or _trace_in(measured, traces)) is None:
            if find_nuclide(measured) or is_harmless(key_of(measured)):
                return None
            analyte = analyte_name(measured, None)
        return Column(at, "analyte_rsd", analyte, scale=percent)
    if match := _SIZE.fullmatch(key):
        size = next(size for size in (*SIZES, FEED_MASS) if size.startswith(match[1][:3]))
        wanted = "volume" if size.endswith("_l") else "mass"
        units = {amount_unit(text) for text in (match[2] and name[-len(match[2]) :], unit) if text}
        if len(units) > 1 or any(own is None or own.quantity != wanted for own in units):
            raise InvalidInputError(f"a size needs one unit of {wanted}, as in {size}")
        return Column(at, "size", size, match[2] or unit)
    found, form = _analyte_in(name)
    if nuclide and (known := amount_unit(unit or "")):
        if known.counts == "activity":
            return None  # the plant does not follow it
        found = nuclide.split("-")[0]
    if found:
        if unit:
            analyte_unit(unit)
        return Column(at, "analyte", found, unit, form=form)
    if is_harmless(key, unit) or not (key or at):
        return None
    if name.lower() in ANALYTE_NAMES:
        analyte_name(name, None)  # which says how CO is ambiguous
    if not name or nuclide:
        raise InvalidInputError("it states no unit" if nuclide else "it has no heading")
    raise InvalidInputError("it is no known analyte or setting")
