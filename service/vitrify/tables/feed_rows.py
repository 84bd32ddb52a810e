"""One row of a table, or one JSON record, as a feed."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from pydantic import ValidationError

from vitrify.chemistry.components import OTHERS
from vitrify.chemistry.feed import LONGEST_ID, OXIDE_WHOLE, SIZES, Feed, UnitName
from vitrify.chemistry.layout import moles_per_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Decimals, as_text, quoted
from vitrify.tables.documents import field_steps, parse, printable
from vitrify.tables.feed_columns import Column, unknown_unit
from vitrify.tables.headings import ScaledUnit, find_unit

DEFAULT_GLASS_MASS_KG = 1000.0


class FeedRow(NamedTuple):
    """Has either a feed or an error."""

    line: int
    id: str
    feed: Feed | None
    error: str | None
    axis: str = "row"
    """What `line` counts: the file's rows or its columns."""


class Conversion(NamedTuple):
    """From the unit of each analyte column to the one unit of the feed."""

    unit: UnitName
    sources: list[ScaledUnit]
    factors: list[float]


def known_unit(text: str) -> ScaledUnit:
    if unit := find_unit(text):
        return unit
    raise InvalidInputError(unknown_unit(text), "unit")


def agreed_unit(own: str | None, given: str | None) -> str | None:
    if own and given and known_unit(own) != known_unit(given):
        raise InvalidInputError(f"the file says {own}, but {given} was asked for", "unit")
    return own or given


def conversion(analytes: Sequence[Column], unit: str | None) -> Conversion:
    """`unit` is for the columns whose headings state none."""
    sources = []
    for column in analytes:
        if not (text := column.unit or unit):
            raise InvalidInputError(
                f"the unit of {column.name} is not stated; give a unit with the file, in a column "
                f"named unit, or in the heading, as in '{column.name} (mg/L)'",
                "unit",
            )
        sources.append(known_unit(text))
    if unit and known_unit(unit) not in sources:
        agreed_unit(analytes[0].unit, unit)
    units = {name for name, _ in sources}
    if len(units) == 1:
        return Conversion(units.pop(), sources, [scale for _, scale in sources])
    if units <= OXIDE_WHOLE.keys():
        return Conversion("wt%", sources, [100 / OXIDE_WHOLE[name] for name, _ in sources])
    if units & OXIDE_WHOLE.keys() or any(column.name == OTHERS for column in analytes):
        raise InvalidInputError("concentrations cannot be mixed with shares of oxides", "unit")
    factors = [
        scale * moles_per_unit(column.name, name)
        for column, (name, scale) in zip(analytes, sources, strict=True)
    ]
    return Conversion("mol/L", sources, factors)


def _row(line: int, label: str, fields: dict[str, object]) -> FeedRow:
    if all(fields.get(size) is None for size in SIZES):
        fields["glass_mass_kg"] = DEFAULT_GLASS_MASS_KG
    try:
        return FeedRow(line, label, Feed.model_validate(fields), None)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(step[:64] for step in ("feed", *field_steps(fault["loc"])))
        return failed(line, label, f"{field}: {fault['msg'].removeprefix('Value error, ')}")


def failed(line: int, label: str, cause: object) -> FeedRow:
    return FeedRow(line, printable(label[:LONGEST_ID]), None, printable(str(cause)))


def read_record(unit: str | None, line: int, number: int, text: str) -> FeedRow:
    label = str(number)
    try:
        fields = parse(text)
        if isinstance(fields, dict) and isinstance(fields.get("feed"), dict):
            beside, fields = fields.keys() - {"feed"}, fields["feed"]
        else:
            beside = set()
        if not isinstance(fields, dict):
            raise InvalidInputError("must be a JSON object", "feed")
        if fields.get("id") is None:
            fields["id"] = label
        label = str(fields["id"])
        if beside:
            raise InvalidInputError(
                "an option holds for a whole batch, not a row", min(beside)[:64]
            )
        if not isinstance(own := fields.get("unit"), str | None):
            raise InvalidInputError("must be text", "feed.unit")
        if stated := agreed_unit(own, unit):
            name, scale = known_unit(stated)
            fields["unit"] = name if scale == 1 else stated
    except InvalidInputError as error:
        return failed(line, label, error)
    return _row(line, label, fields)


class RowReader:
    """Reads rows whose cells are in the order of `columns`, analytes first."""

    def __init__(self, columns: list[Column], unit: str | None, decimals: Decimals) -> None:
        self._analytes = [column for column in columns if column.role == "analyte"]
        self._names = [column.name for column in self._analytes]
        self._others = columns[len(self._analytes) :]
        self._unit = unit
        self._decimals = decimals
        self._bare = float if decimals.mark == "." else decimals.bare
        self._conversions: dict[str, Conversion] = {}

    def read(self, line: int, number: int, cells: list[Cell], fault: str | None) -> FeedRow:
        filled = zip(self._others, cells[len(self._names) :], strict=True)
        others = [(column, cell) for column, cell in filled if as_text(cell)]
        texts = {column.role: as_text(cell) for column, cell in others}
        label = texts.get("id") or str(number)
        if fault:
            return failed(line, label, fault)
        below: list[str] = []
        try:
            units = self._conversion(texts.get("unit", ""))
            composition = self._composition(cells, units, below)
            fields: dict[str, object] = {
                "id": label,
                "unit": units.unit,
                "composition": composition,
            }
            if texts.keys() - {"id", "unit"}:
                fields |= self._settings(others, composition, below)
        except InvalidInputError as error:
            return failed(line, label, error)
        if below:
            fields["below_detection"] = below
        return _row(line, label, fields)

    def _conversion(self, own: str) -> Conversion:
        if own not in self._conversions:
            self._conversions[own] = conversion(self._analytes, agreed_unit(own, self._unit))
        return self._conversions[own]

    def _composition(
        self, cells: list[Cell], units: Conversion, below: list[str]
    ) -> dict[str, float]:
        bare = self._bare
        try:  # most rows hold plain numbers only
            amounts = map(mul, units.factors, map(bare, cells))
            return dict(zip(self._names, amounts, strict=True))
        except ValueError:
            composition = {}
        for name, cell, factor in zip(self._names, cells, units.factors, strict=False):
            if cell == "":
                continue
            try:
                composition[name] = bare(cell) * factor
            except ValueError:
                source = units.sources[self._names.index(name)]
                value = self._number(cell, f"composition.{name}", source, below)
                if value is not None:
                    composition[name] = value * factor
        if not composition:
            raise InvalidInputError("the row has no value for any analyte", "feed.composition")
        return composition

    def _number(
        self, cell: Cell, field: str, unit: ScaledUnit | None, below: list[str] | None
    ) -> float | None:
        """A cell may repeat its column's `unit`, and be a detection limit if `below` is a list."""
        try:
            reading = self._decimals.read(cell)
        except ValueError as error:
            raise InvalidInputError(str(error), f"feed.{field}") from None
        if reading is None:
            return None
        if reading.bound:
            if below is None or reading.bound > 0:
                raise InvalidInputError(f"{quoted(cell)} is not a number", f"feed.{field}")
            below.append(field.partition(".")[2])
        if reading.suffix == "%" and unit == ("mass_fraction", 1):
            return reading.value / 100
        if reading.suffix and (unit is None or find_unit(reading.suffix) != unit):
            cause = f"{quoted(cell)} is not a number in the column's unit"
            raise InvalidInputError(cause, f"feed.{field}")
        return reading.value

    def _settings(
        self, others: list[tuple[Column, Cell]], composition: dict[str, float], below: list[str]
    ) -> dict[str, object]:
        """Sizes, errors and traces."""
        numbers: dict[str, float] = {}
        rsd: dict[str, float] = {}
        traces: dict[str, float] = {}
        for column, cell in others:
            if column.unit and isinstance(cell, str):
                cell = cell.lower().strip().removesuffix(column.unit.lower())
            if column.role == "trace":
                into, value = traces, self._number(cell, f"traces.{column.name}", None, below)
            elif column.role == "size":
                into, value = numbers, self._number(cell, column.name, None, None)
            elif column.role in ("rsd", "analyte_rsd"):
                unit: ScaledUnit = ("mass_fraction" if column.scale == 1 else "wt%", 1)
                into = numbers if column.role == "rsd" else rsd
                field = column.name if column.role == "rsd" else f"rsd.{column.name}"
                value = self._number(cell, field, unit, None)
            else:
                continue
            if value is not None:
                into[column.name] = value * column.scale
        settings: dict[str, object] = {**numbers, "traces": traces}
        unmeasured = set(self._names) - composition.keys()
        if rsd := {name: value for name, value in rsd.items() if name not in unmeasured}:
            common = dict.fromkeys(composition, numbers["rsd"]) if "rsd" in numbers else {}
            settings["rsd"] = common | rsd
        return settings
