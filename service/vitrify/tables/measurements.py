"""A table of measurements: a row a specimen, named by its formulation or its oxides."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vitrify.chemistry.components import find_component
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import DecimalsPoll, quoted
from vitrify.tables.dates import iso_dates
from vitrify.tables.documents import document_grid, open_document, printable
from vitrify.tables.glasses import GlassTable, read_glass_table
from vitrify.tables.grid import Grid, delimited_grid, kind_of, workbook_grid
from vitrify.tables.headings import key_of, split_heading
from vitrify.tables.limits import too_many_rows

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
_REMARKS = ("sum", "total", "note", "notes", "comment", "comments", "remark", "remarks")
_AT_TEMPERATURE = re.compile(r"(.+?)_(?:at_)?(\d{1,4})_?c")

Document = dict[str, object]


def read_measurement_table(
    path: Path, name: str | None, properties: Sequence[str], most_rows: int
) -> dict[int, Document]:
    """Each row as it would be sent in JSON, by its line. Rows with no value are left out."""
    known = {key_of(own): own for own in properties}
    table = _table(path, name, known, most_rows)
    rows: list[Document] = [{} for _ in table.lines]
    values: list[Document] = [{} for _ in table.lines]
    taken: set[str] = set()
    for heading, column in zip(table.headings, table.columns, strict=True):
        key = key_of(column)
        own, celsius = _property_in(key, known)
        if key in _REMARKS:
            continue
        if (meaning := own or _TEXTS.get(key, key)) in taken:
            raise InvalidInputError(f"{meaning} has two columns", f"column {quoted(heading)}")
        taken.add(meaning)
        if own:
            _refuse_limits(table, heading)
            for row, number in zip(values, table.numbers(heading).tolist(), strict=True):
                if not math.isnan(number):
                    row[own] = {"value": number, "unit": table.unit(heading), "celsius": celsius}
        else:
            for row, cell in zip(rows, _cells(table, heading, key, properties), strict=True):
                if cell is not None:
                    row[meaning] = cell
    for row, own_values, glass in zip(rows, values, table.glasses.tolist(), strict=True):
        row["values"] = own_values
        if glass:
            row["glass"] = dict(zip(table.components, glass, strict=True))
    found = {line: row for line, row in zip(table.lines, rows, strict=True) if row["values"]}
    if not found:
        raise InvalidInputError(f"it holds no value of {', '.join(properties)}", "file")
    return found


def _property_in(key: str, known: dict[str, str]) -> tuple[str | None, float | None]:
    """The property that a heading names, and the temperature in `viscosity at 1150 C`."""
    if key not in known and (match := _AT_TEMPERATURE.fullmatch(key)) and match[1] in known:
        return known[match[1]], float(match[2])
    return known.get(key), None


def _refuse_limits(table: GlassTable, heading: str) -> None:
    for line in np.compress(table.bounds(heading), table.lines)[:1]:
        cause = f"line {line}: a detection limit cannot be set against an interval; leave it blank"
        raise InvalidInputError(cause, f"column {quoted(heading)}")


def _cells(table: GlassTable, heading: str, key: str, properties: Sequence[str]) -> list[object]:
    if key in _TEXTS:
        # A sample's name tells a repeat from a new value, so it must not depend on the saving.
        texts = (unicodedata.normalize("NFC", " ".join(it.split())) for it in table.texts(heading))
        by_line = {line: text for line, text in zip(table.lines, texts, strict=True) if text}
        if _TEXTS[key] == "measured_at":
            by_line = iso_dates(by_line, f"column {quoted(heading)}")
        elif key == "composition":
            by_line = {line: key_of(it).replace("yzed", "ysed") for line, it in by_line.items()}
        return [by_line.get(line) for line in table.lines]
    if key not in ("replicate", "simulated"):
        choices = ", ".join([*properties, *dict.fromkeys(_TEXTS.values()), "replicate, simulated"])
        cause = f"beside oxides and notes, the columns can be {choices}"
        raise InvalidInputError(cause, f"column {quoted(heading)}")
    flags = {0: False, 1: True} if key == "simulated" else {}
    return [
        None if math.isnan(number) else number if number % 1 else flags.get(number, int(number))
        for number in table.numbers(heading).tolist()
    ]


def _table(path: Path, name: str | None, known: dict[str, str], most_rows: int) -> GlassTable:
    def recognise(heading: str) -> str | None:
        key = key_of(heading)
        return find_component(heading) or _property_in(key, known)[0] or _TEXTS.get(key)

    kind = kind_of(path, name)
    if kind == "json":
        grid = document_grid(open_document(path, name))
    else:
        read = workbook_grid if kind == "workbook" else delimited_grid
        grid = read(path, recognise, "measured properties")
    if next(islice(grid.rows(), most_rows, None), None):
        raise too_many_rows(most_rows)
    if any(find_component(split_heading(heading)[0]) for heading in grid.header):
        return read_glass_table(path, name=name)
    return _without_oxides(grid)


def _without_oxides(grid: Grid) -> GlassTable:
    poll, named = DecimalsPoll(grid.delimiter), [i for i, text in enumerate(grid.header) if text]
    lines, rows = [], []
    for line, cells in grid.rows():
        if fault := grid.shape_fault(cells, 1):
            raise InvalidInputError(f"line {line}: {fault}", "file")
        poll.add(line, cells)
        lines.append(line)
        rows.append([cells[index] if index < len(cells) else "" for index in named])
    headings = tuple(printable(grid.header[index]) for index in named)
    names = tuple(split_heading(heading)[0] for heading in headings)
    nothing = np.zeros((len(lines), 0))
    return GlassTable((), nothing, tuple(lines), names, headings, rows, poll.result())
