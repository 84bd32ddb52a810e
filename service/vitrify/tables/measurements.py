"""A table of measurements: a row a specimen, named by its formulation or its oxides."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrify.chemistry.units import Unit
from vitrify.errors import InvalidInputError
from vitrify.tables.account import ColumnReading, listed, meant
from vitrify.tables.cells import is_figure, quoted
from vitrify.tables.dates import iso_dates
from vitrify.tables.documents import printable
from vitrify.tables.glass_oxides import VOLATILES, recognise
from vitrify.tables.glasses import VERDICTS, GlassTable, table_in
from vitrify.tables.grid import find_grid
from vitrify.tables.headings import is_harmless, key_of
from vitrify.tables.source import Source

_TEXTS = {
    "formulation_id": "formulation_id",
    "formulation": "formulation_id",
    "sample": "sample",
    "sample_id": "sample",
    **dict.fromkeys(("id", "glass", "glass_id", "name", "specimen"), "sample"),
    "measured_at": "measured_at",
    "date": "measured_at",
    **dict.fromkeys(("source", "lab", "laboratory"), "source"),
    "composition": "composition",
}
_TEMPERATURE = re.compile(r"^t(_.)?$|temp|^ph$")
_AT_TEMPERATURE = re.compile(r"(.+?)_(?:at_)?(\d{1,4})_?c")

Document = dict[str, object]


class MeasurementTable(NamedTuple):
    rows: dict[int, Document]
    """Each as it would be sent in JSON, by its line. Rows with no value are left out."""
    columns: Sequence[ColumnReading]
    notes: tuple[str, ...]


def read_measurement_table(
    source: Source, properties: Sequence[str], most_rows: int
) -> MeasurementTable:
    known = {key_of(own): own for own in properties}

    def knows(name: str) -> str | None:
        return recognise(name) or _property_in(key_of(name), known)[0] or _TEXTS.get(key_of(name))

    grid = find_grid(source, knows, "measured properties")
    table, account = table_in(grid, most_rows), grid.account
    rows: list[Document] = [{} for _ in table.lines]
    values: list[Document] = [{} for _ in table.lines]
    taken: set[str] = set()
    named = re.findall(r"(?:\bin |\bunits?[:\s]+|\()([^\s,;)]+)", grid.title, re.IGNORECASE)
    titled = [it for it in named if (unit := Unit.of(it)).is_known and unit.counts != unit.per]
    for heading, column in zip(table.headings, table.columns, strict=True):
        key, field = key_of(column), f"column {quoted(heading)}"
        own, celsius = _property_in(key, known)
        if (meaning := own or _TEXTS.get(key, key)) in taken:
            raise InvalidInputError(f"{meaning} has two columns", field)
        if own:
            if titled and not table.unit(heading):
                account.refuse_column(heading, f"the title names {titled[0]}, so give its own unit")
            for line in np.array(table.lines)[table.bounds(heading) != 0][:1]:
                cause = "a detection limit or other bound cannot be set against an interval"
                raise InvalidInputError(f"line {line}: {cause}; leave it blank", field)
            for row, number in zip(values, table.numbers(heading).tolist(), strict=True):
                if not math.isnan(number):
                    row[own] = {"value": number, "unit": table.unit(heading), "celsius": celsius}
        elif key in (*_TEXTS, "replicate", "simulated"):
            for row, cell in zip(rows, _cells(table, heading, key), strict=True):
                if cell is not None:
                    row[meaning] = cell
        else:
            place = grid.place(list(map(printable, grid.header)).index(heading))
            account.columns = [
                ColumnReading(place) if it.heading == place else it for it in account.columns
            ]
            # A temperature is not harmless here: it may be that of the test.
            is_remark = key in VOLATILES or (is_harmless(key) and not _TEMPERATURE.search(key))
            if not is_remark and any(
                is_figure(it) or it.lower() in VERDICTS for it in table.texts(heading)
            ):
                likely = meant(heading, known)
                account.refuse_column(place, f"it is none of {listed(properties)}", likely)
            continue
        taken.add(meaning)
    for row, own_values, glass in zip(rows, values, table.glasses.tolist(), strict=True):
        row["values"] = own_values
        if glass:
            row["glass"] = dict(zip(table.components, glass, strict=True))
    found = {line: row for line, row in zip(table.lines, rows, strict=True) if row["values"]}
    account.ignored_lines |= set(table.lines) - found.keys()
    notes = account.close()
    if not found:
        raise InvalidInputError(f"it holds no value of {', '.join(properties)}", "file")
    return MeasurementTable(found, account.columns, notes)


def _property_in(key: str, known: dict[str, str]) -> tuple[str | None, float | None]:
    """The property that a heading names, and the temperature in `viscosity at 1150 C`."""
    if key not in known and (match := _AT_TEMPERATURE.fullmatch(key)) and match[1] in known:
        return known[match[1]], float(match[2])
    return known.get(key), None


def _cells(table: GlassTable, heading: str, key: str) -> list[object]:
    if key in _TEXTS:
        # A sample's name tells a repeat from a new value, so it must not depend on the saving.
        texts = (unicodedata.normalize("NFC", " ".join(it.split())) for it in table.texts(heading))
        by_line = {line: text for line, text in zip(table.lines, texts, strict=True) if text}
        if _TEXTS[key] == "measured_at":
            by_line = iso_dates(by_line, f"column {quoted(heading)}")
        elif key == "composition":
            by_line = {line: key_of(it).replace("yzed", "ysed") for line, it in by_line.items()}
        return [by_line.get(line) for line in table.lines]
    flags = {0: False, 1: True} if key == "simulated" else {}
    return [
        None if math.isnan(number) else number if number % 1 else flags.get(number, int(number))
        for number in table.numbers(heading).tolist()
    ]
