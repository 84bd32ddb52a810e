"""What each column of a table of feeds means."""

import difflib
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

from vitrify.chemistry.feed import SIZES
from vitrify.chemistry.species import (
    ANALYTE_NAMES,
    analyte_name,
    find_analyte,
    find_nuclide,
    retained_element,
)
from vitrify.chemistry.spelling import lookalike, suggestion
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import quoted
from vitrify.tables.grid import Grid
from vitrify.tables.headings import find_unit, is_known_other, is_misspelt, key_of, split_heading

Role = Literal["analyte", "id", "unit", "size", "rsd", "analyte_rsd", "trace"]

# In order of preference.
_ID_KEYS = [
    *("id", "feed_id", "feed", "feed_name", "sample_id", "sample", "sample_name", "sample_no"),
    *("sample_number", "batch_id", "batch", "tank_id", "tank", "name", "label"),
]
_US_GALLON_L = 3.785411784
_LITRES = {"l": 1, "litres": 1, "liters": 1, "m3": 1e3, "kl": 1e3, "ml": 1e-3}
_LITRES |= {"gal": _US_GALLON_L, "gallons": _US_GALLON_L, "kgal": 1e3 * _US_GALLON_L}
_KILOGRAMS = {"kg": 1, "g": 1e-3, "t": 1e3}
_SIZE = re.compile(
    r"(?:(?:feed|batch|waste)_)?(vessel_volume|volume|vol|oxide_?mass|glass_?mass)(?:_|$)(.*)"
)
_CONCENTRATION = re.compile(
    r"^conc(entration)?\b\.?( of)? |[ _]conc(entration)?\.?$", re.IGNORECASE
)
_ANALYTE_RSD = re.compile(r"%?rsd[ _.:]+(.+)|(.+?)[ _.]+%?rsd", re.IGNORECASE)
_PREFIX = re.compile(r"^(feed\.)?(composition\.)?", re.IGNORECASE)


class Column(NamedTuple):
    position: int
    role: Role
    name: str
    unit: str | None = None
    scale: float = 1.0


def _bare(name: str) -> str:
    """`P` for `[P]`, `P conc.` and `Phosphate as P`."""
    name = _CONCENTRATION.sub("", name)
    if name[:1] + name[-1:] == "[]":
        return name[1:-1]
    measured, _, reported = map(find_analyte, name.partition(" as "))
    if measured and reported and retained_element(reported) == (retained_element(measured) or ""):
        return reported
    return name


@lru_cache(maxsize=4096)
def recognise(name: str) -> str | None:
    """The analyte that a heading names, or surely means: the header is found by these."""
    name = _bare(_PREFIX.sub("", name))
    zero_for_oxygen = re.fullmatch(r"[A-Za-z]{1,2}\d?0\d?", name)
    return lookalike(name, ANALYTE_NAMES) if zero_for_oxygen else find_analyte(name)


def feed_columns(grid: Grid, traces: Collection[str]) -> tuple[list[Column], list[str]]:
    """The columns that are read, and the headings of those that are not."""
    columns: dict[tuple[Role, str], Column] = {}
    parts = [split_heading(_PREFIX.sub("", heading)) for heading in grid.header]
    keys = [key_of(name) for name, _ in parts]
    id_position = next((keys.index(key) for key in _ID_KEYS if key in keys), None)
    for position, (name, unit) in enumerate(parts):
        field = f"column {quoted(grid.header[position])}"
        column = (
            Column(position, "id", "id")
            if position == id_position
            else _column(position, name, unit, traces, field)
        )
        if column and columns.setdefault((column.role, column.name), column) is not column:
            raise InvalidInputError(f"{column.name} has two columns; keep one", field)

    analytes = {name for role, name in columns if role == "analyte"}
    used = {column.position for column in columns.values()}
    numeric, wordless = grid.numeric_columns(), grid.numeric_columns(or_empty=True)
    has_size = any(role == "size" for role, _ in columns)
    if id_position is None and (labels := _column_of_labels(grid, used | wordless)) is not None:
        columns["id", "id"] = Column(labels, "id", "id")
    ignored = []
    for position, heading in enumerate(grid.header):
        if position not in used:
            if position in numeric and position and not heading:
                raise InvalidInputError(
                    "it holds numbers but has no heading", f"column {position + 1}"
                )
            if heading:
                _refuse_slip(heading, position in wordless, analytes, has_size)
                if Column(position, "id", "id") not in columns.values():
                    ignored.append(heading)
    if not analytes:
        raise InvalidInputError("no column names an analyte, such as Na or Na2O", "file")
    return list(columns.values()), ignored


def _column_of_labels(grid: Grid, taken: Collection[int]) -> int | None:
    """The first column that is not empty, if it holds names or dates that tell the rows apart."""
    for position, heading in enumerate(grid.header):
        labels = [cell for _, cells in grid.sample for cell in cells[position : position + 1]]
        if heading or any(labels):
            is_remark = key_of(heading).startswith(("note", "comment", "remark"))
            is_apart = 2 * len(set(labels)) > len(labels)
            return position if is_apart and position not in taken and not is_remark else None
    return None


def _column(
    position: int, name: str, unit: str | None, traces: Collection[str], field: str
) -> Column | None:
    key = key_of(name)
    unit_key = key_of(unit or "")
    whole_key = key if key.endswith(f"_{unit_key}") else key_of(f"{key} {unit_key}")
    percent = 0.01 if "%" in f"{name}{unit}" else 1.0
    nuclide = find_nuclide(name)
    for trace in traces:
        if (nuclide and nuclide == find_nuclide(trace)) or (
            key == f"traces_{key_of(trace)}" or (key == key_of(trace) and not find_analyte(name))
        ):
            return Column(position, "trace", trace, unit)
    if key in ("unit", "units"):
        return Column(position, "unit", "unit")
    if key in ("rsd", "volume_rsd"):
        return Column(position, "rsd", key, scale=percent)
    stated = f"{name} {unit}" if unit and key_of(unit) == "rsd" else name
    if match := _ANALYTE_RSD.fullmatch(stated):
        analyte = analyte_name(match[1] or match[2], field)
        return Column(position, "analyte_rsd", analyte, scale=percent)
    if match := _SIZE.fullmatch(whole_key):
        size = next(size for size in SIZES if size.startswith(match[1][:3]))
        scales = _LITRES if size.endswith("_l") else _KILOGRAMS
        if match[2] not in scales:
            raise InvalidInputError(f"name the size with its unit, as {size}", field)
        return Column(position, "size", size, match[2], scales[match[2]])
    if found := find_analyte(_bare(name)):
        if unit and not find_unit(unit):
            raise InvalidInputError(unknown_unit(unit), field)
        return Column(position, "analyte", found, unit)
    return None


def unknown_unit(text: str) -> str:
    by_mass = key_of(text) in ("ppm", "ppb", "mg_kg", "ug_g", "μg_g")
    cause = "is by mass, and would need the density" if by_mass else "is not a known unit"
    return f"{quoted(text)} {cause}; use mol/L, g/L, mg/L, wt% or mass_fraction"


def _refuse_slip(heading: str, numeric: bool, analytes: Collection[str], has_size: bool) -> None:
    """A skipped analyte or size would give a wrong recipe with no sign of it."""
    name, unit = split_heading(_PREFIX.sub("", heading))
    if is_known_other(name) or find_nuclide(name):
        return
    field = f"column {quoted(heading)}"
    way_out = "If it is not meant to be read, start its heading with 'note'"
    if key_of(name).startswith("note"):
        return
    if "/" in heading and find_unit(heading):
        cause = "a unit is no heading; put it beside its analyte, as in Na (mg/L)"
        raise InvalidInputError(cause, field)
    sizes = difflib.get_close_matches(key_of(heading), [*SIZES, "mass_kg"], n=1, cutoff=0.8)
    is_amount = key_of(unit or "") in _LITRES | _KILOGRAMS and not has_size
    if numeric and (sizes or is_amount):
        raise InvalidInputError(f"a size is one of {', '.join(SIZES)}. {way_out}", field)
    words = re.findall(r"[A-Za-z0-9]+", name)
    mentioned = {found for word in words if (found := find_analyte(word))}
    if len(words) > 1 and mentioned and mentioned <= set(analytes):
        return  # such as `Na flag`, beside `Na`
    if (
        lookalike(name, ANALYTE_NAMES)
        or (unit and find_unit(unit) and (unit != "%" or is_misspelt(name, ANALYTE_NAMES)))
        or (numeric and (mentioned or is_misspelt(name, ANALYTE_NAMES)))
        or (numeric and re.fullmatch(r"[A-Za-z]{1,2}\d*(O\d*)?", name))
    ):
        if name.lower() in ANALYTE_NAMES:
            analyte_name(name, field)
        hint = f"; did you mean {min(mentioned)}?" if mentioned else suggestion(name, ANALYTE_NAMES)
        raise InvalidInputError(
            f"it looks like an analyte, but none has that name{hint or '.'} {way_out}", field
        )
