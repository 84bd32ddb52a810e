"""One row of a table, or one JSON record, as a feed."""

from collections.abc import Container
from operator import mul
from typing import NamedTuple

from pydantic import ValidationError

from vitrify.chemistry.conversion import Conversion, Reported, Sample, analyte_unit, trace_unit
from vitrify.chemistry.feed import FEED_UNITS, LONGEST_ID, SIZES, Feed
from vitrify.chemistry.report import Report
from vitrify.chemistry.species import leaves_the_melt
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Decimals, as_text, is_undetected, qualified, quoted
from vitrify.tables.documents import field_steps, parse, printable
from vitrify.tables.feed_columns import Column

DEFAULT_GLASS_MASS_KG = 1000.0
DEFAULT_SIZE = f"no size is given, so {DEFAULT_GLASS_MASS_KG:g} kg of glass is assumed"
# Of a size, by the end of its name, and of a density.
_OWN_UNITS = {"l": Unit.of("L"), "kg": Unit.of("kg"), "density": Unit.of("g/L")}


class FeedRow(NamedTuple):
    """Has either a feed or an error."""

    line: int
    id: str
    feed: Feed | None
    error: str | None
    notes: tuple[str, ...] = ()
    """What was ignored or assumed, in the file and in this row."""
    axis: str = "row"
    """What `line` counts: the file's rows or its columns."""


class Shared(NamedTuple):
    """What holds for all the rows of a file."""

    unit: str | None = None
    """For the analytes whose headings state none."""
    has_sizes: bool = False
    notes: tuple[str, ...] = ()

    def row(self, line: int, label: str, fields: dict[str, object], *notes: str) -> FeedRow:
        if fields.keys().isdisjoint(SIZES) or all(fields.get(size) is None for size in SIZES):
            if self.has_sizes:
                return self.failed(line, label, "feed: it has no size, though the file gives sizes")
            fields["glass_mass_kg"], notes = DEFAULT_GLASS_MASS_KG, (*notes, DEFAULT_SIZE)
        try:
            return FeedRow(
                line,
                label,
                Feed.__pydantic_validator__.validate_python(fields),
                None,
                self.notes + notes,
            )
        except ValidationError as error:
            fault = error.errors(include_url=False, include_input=False)[0]
            field = ".".join(step[:64] for step in ("feed", *field_steps(fault["loc"])))
            return self.failed(
                line, label, f"{field}: {fault['msg'].removeprefix('Value error, ')}"
            )

    def failed(self, line: int, label: str, cause: object) -> FeedRow:
        return FeedRow(line, printable(label[:LONGEST_ID]), None, printable(str(cause)), self.notes)


def agreed_unit(own: str | None, given: str | None) -> str | None:
    if own and given and analyte_unit(own) != analyte_unit(given):
        raise InvalidInputError(f"the file says {own}, but {given} was asked for", "unit")
    return own or given


def conversion(analytes: list[Column], unit: str | None, sample: Sample) -> Conversion:
    """`unit` is for the columns whose headings state none."""
    reported = []
    for column in analytes:
        if not (text := column.unit or unit):
            raise InvalidInputError(
                f"the unit of {column.name} is not stated; give a unit with the file, in a column "
                f"named unit, or in the heading, as in '{column.name} (mg/L)'",
                "unit",
            )
        reported.append(Reported(column.name, analyte_unit(text), column.form))
    if not reported:
        raise InvalidInputError("the row has no value for any analyte", "feed.composition")
    if unit and analyte_unit(unit) not in (own.unit for own in reported):
        agreed_unit(analytes[0].unit, unit)
    found = Conversion(reported, sample)
    if not found.is_liquid and all((it.unit or unit or "").lower() == "ppm" for it in analytes):
        cause = "ppm needs a column such as 'density (g/mL)'; for a solid, write mg/kg"
        raise InvalidInputError(cause, "unit")
    return found


def read_record(shared: Shared, line: int, number: int, text: str) -> FeedRow:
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
        if stated := agreed_unit(own, shared.unit):
            fields["unit"] = FEED_UNITS.get(analyte_unit(stated), stated)
    except InvalidInputError as error:
        return shared.failed(line, label, error)
    return shared.row(line, label, fields)


def _require_new(name: str, taken: Container[str]) -> None:
    if name in taken:
        raise InvalidInputError(f"{name} is given twice", "feed")


class RowReader:
    """Reads rows whose cells are in the order of `columns`, analytes first."""

    def __init__(self, columns: list[Column], shared: Shared, decimals: Decimals) -> None:
        self._analytes = [column for column in columns if column.role == "analyte"]
        self._names = [column.name for column in self._analytes]
        self._are_distinct = len(set(self._names)) == len(self._names)
        self._columns, self._others = columns, columns[len(self._analytes) :]
        self._parts = {column.name for column in columns if column.is_part}
        self._narrower: dict[tuple[Column, ...], RowReader] = {}
        self._has_multiplier = any(column.role == "multiplier" for column in columns)
        self._shared, self._decimals = shared, decimals
        self._bare = float if decimals.mark == "." else decimals.bare
        self._conversions: dict[tuple[str, bool, bool], Conversion] = {}

    def read(
        self, line: int, number: int, cells: list[Cell], fault: str | None, *notes: str
    ) -> FeedRow:
        filled = zip(self._others, cells[len(self._names) :], strict=True)
        others = [(column, cell, text) for column, cell in filled if (text := as_text(cell))]
        texts = {column.role: text for column, _, text in others}
        label = texts.get("id") or str(number)
        if fault or (self._has_multiplier and "multiplier" not in texts):
            return self._shared.failed(line, label, fault or "its multiplier is empty")
        try:
            if "unit_of" in texts or "qualifier_of" in texts:
                return self.read_filled(line, number, cells, None, *notes)
            report = Report()
            for column, cell, _ in others:
                if column.role not in ("id", "unit"):
                    self._add(report, column, cell)
            units = self._conversion(texts.get("unit", ""), report)
            fields = report.feed_fields(self._amounts(cells, units, report), units)
        except InvalidInputError as error:
            return self._shared.failed(line, label, error)
        fields["id"] = label
        return self._shared.row(line, label, fields, *notes, *report.notes)

    def read_filled(
        self, line: int, number: int, cells: list[Cell], fault: str | None, *notes: str
    ) -> FeedRow:
        """By the columns that the row fills, with the units and qualifiers that others give."""
        every = zip(self._columns, cells, strict=True)
        pairs = [pair for pair in every if as_text(pair[1]) or pair[0].role == "multiplier"]
        given = {column[1:3]: as_text(cell) for column, cell in pairs}
        filled: dict[Column, Cell] = {}
        for column, cell in pairs:
            if column.role in ("analyte", "trace", "size", "density"):
                column = column._replace(unit=given.get(("unit_of", column.name), column.unit))
                try:
                    cell = qualified(cell, given.get(("qualifier_of", column.name), ""))
                except ValueError as error:
                    fault = fault or f"{column.name}: {error}"
            if column.role not in ("unit_of", "qualifier_of"):
                filled[column] = cell
        if (key := tuple(filled)) not in self._narrower:
            self._narrower[key] = RowReader(list(filled), self._shared, self._decimals)
        return self._narrower[key].read(line, number, list(filled.values()), fault, *notes)

    def _conversion(self, own_unit: str, report: Report) -> Conversion:
        key = (own_unit, bool(report.settings.get("density")), bool(report.sizes.get("volume_l")))
        if key not in self._conversions:
            unit = agreed_unit(own_unit, self._shared.unit)
            self._conversions[key] = conversion(self._analytes, unit, report.sample)
        return self._conversions[key]

    def _amounts(self, cells: list[Cell], units: Conversion, report: Report) -> dict[str, float]:
        bare = self._bare
        if self._are_distinct:
            try:  # most rows hold plain numbers only
                figures = map(bare, cells[: len(self._names)])
                if not units.is_as_typed:
                    figures = map(mul, units.factors, figures)
                return dict(zip(self._names, figures, strict=True))
            except ValueError:
                pass
        amounts: dict[str, float] = {}
        for own, cell, factor in zip(units.analytes, cells, units.factors, strict=False):
            if cell == "":
                continue
            try:
                value: float | None = bare(cell)
            except ValueError:
                if is_undetected(cell) and leaves_the_melt(own.name):
                    report.notes.append(f"{own.name} was not detected, and is taken as 0")
                    cell = 0.0
                field = f"composition.{own.name}"
                value = self._number(cell, field, own.unit, report.below_detection)
            if value is not None:
                _require_new(own.name, () if own.name in self._parts else amounts)
                amounts[own.name] = amounts.get(own.name, 0) + value * factor
        if not amounts:
            raise InvalidInputError("the row has no value for any analyte", "feed.composition")
        return amounts

    def _add(self, report: Report, column: Column, cell: Cell) -> None:
        """A trace, a size, a density, an error or a multiplier."""
        _, role, name, text, scale, counted_in, _ = column
        unit = amount_unit(text) if text else None
        if role == "trace":
            value = self._number(cell, f"traces.{name}", unit, report.below_detection)
            if value is not None:
                _require_new(name, report.traces)
                report.traces[name] = value, trace_unit(text, counted_in) if counted_in else None
        elif role in ("size", "density"):
            if (value := self._number(cell, name, unit, None)) is not None:
                wanted = _OWN_UNITS[name.rpartition("_")[2]]
                if unit is None or (value := unit.converted(value, wanted)) is None:
                    raise InvalidInputError(f"its unit cannot be {text}", f"feed.{name}")
                (report.sizes if role == "size" else report.settings)[name] = value
        else:
            field = f"rsd.{name}" if role == "analyte_rsd" else name
            if (value := self._number(cell, field, Unit("mass/mass", scale), None)) is not None:
                into = report.analyte_rsd if role == "analyte_rsd" else report.settings
                into[name] = value * scale

    def _number(
        self, cell: Cell, field: str, unit: Unit | None, below: list[str] | None
    ) -> float | None:
        """A cell may have a unit of its own, and be a detection limit if `below` is a list."""
        try:
            return self._bare(cell)
        except ValueError:
            pass
        try:
            if (reading := self._decimals.read(cell)) is None:
                return None
            if reading.bound > 0 or (reading.bound and below is None):
                raise ValueError(f"{quoted(cell)} is not a number")
            own = amount_unit(reading.suffix)
            if reading.suffix == "%" and unit and unit.counts == unit.per:
                own = Unit(unit.quantity, 0.01)
            value = own and unit and own.converted(reading.value, unit)
            if reading.suffix and value is None:
                raise ValueError(f"{quoted(cell)} is not a number in the column's unit")
        except ValueError as error:
            raise InvalidInputError(str(error), f"feed.{field}") from None
        if reading.bound and below is not None:
            below.append(field.partition(".")[2])
        return reading.value if value is None else value
