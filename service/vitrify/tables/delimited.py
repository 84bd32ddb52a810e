"""Text files, read a line at a time."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, Row
from vitrify.tables.limits import MOST_ROWS, SAMPLE_ROWS, too_many_rows
from vitrify.tables.source import Source

DELIMITERS = ",;\t|"


def refuse_overlong(path: Path) -> None:
    """Refuse without parsing where lines are rows, which is so when nothing is quoted."""
    lines = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            if b'"' in block:
                return
            lines += block.count(b"\n")
            if lines > MOST_ROWS + SAMPLE_ROWS:
                raise too_many_rows()


def delimited_rows(source: Source, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty. If `strict`, a stray quote cannot swallow the rows after it."""
    reader = csv.reader(source.lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or any(map(str.strip, cells))):
                yield line, cast("list[Cell]", cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InvalidInputError(
                f"line {line}: a quotation mark is out of place or a cell is too long ({error})",
                "file",
            ) from None
