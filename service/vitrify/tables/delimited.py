"""Text files, read a line at a time."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.cells import Cell, Row
from vitrify.tables.limits import LONGEST_LINE, MOST_ROWS, SAMPLE_ROWS, too_many_rows

DELIMITERS = ",;\t|"


def not_utf8() -> InvalidInputError:
    return InvalidInputError(
        "the file is not UTF-8 text; save it as 'CSV UTF-8' or as an xlsx workbook", "file"
    )


def text_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise TooLargeError(f"line {number} is over {LONGEST_LINE >> 20} MB", "file")
                if number > 4 * MOST_ROWS:
                    raise too_many_rows()
                yield line
    except UnicodeDecodeError:
        raise not_utf8() from None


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


def delimited_rows(path: Path, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty. If `strict`, a stray quote cannot swallow the rows after it."""
    reader = csv.reader(text_lines(path), delimiter=delimiter, skipinitialspace=True, strict=strict)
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
