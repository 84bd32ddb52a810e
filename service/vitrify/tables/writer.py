"""Results as CSV, TSV, JSON, JSON Lines or xlsx, written a batch of rows at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal, get_args

import orjson

from vitrify.errors import InvalidInputError
from vitrify.tables import xlsx

Format = Literal["csv", "tsv", "xlsx", "jsonl", "json"]
Value = str | float | bool | None
Rows = Sequence[Sequence[Value]]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[-=+@＝＋－＠])|^(?=[\t\r])")


def format_of(name: str) -> Format:
    """The format that a file's name asks for."""
    formats: tuple[Format, ...] = get_args(Format)
    for known in formats:
        if name.lower().endswith(f".{known}"):
            return known
    raise InvalidInputError(f"the name must end in .{', .'.join(formats)}", "output")


def stream_table(format: Format, header: Sequence[str], batches: Iterable[Rows]) -> Iterator[bytes]:
    """A file's bytes, in pieces."""
    return joined(format, header, (encoded(format, header, rows) for rows in batches if rows))


def encoded(format: Format, header: Sequence[str], rows: Rows) -> bytes:
    """One or more rows, as a piece for `joined`. None and NaN give empty cells, or null."""
    if format == "xlsx":
        return xlsx.sheet_rows(rows)
    if format in ("csv", "tsv"):
        text = io.StringIO()
        lines = csv.writer(text, delimiter="," if format == "csv" else "\t")
        lines.writerows(map(_delimited, row) for row in rows)
        return text.getvalue().encode()
    records = (dict(zip(header, row, strict=True)) for row in rows)
    texts = (orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY) for record in records)
    return b",\n".join(texts) if format == "json" else b"\n".join(texts) + b"\n"


def joined(
    format: Format, header: Sequence[str], pieces: Iterable[bytes], row_count: int = 0
) -> Iterator[bytes]:
    """The file around the `pieces`. A workbook of many million cells needs its `row_count`."""
    if format == "json":
        return _array(pieces)
    if format == "jsonl":
        return iter(pieces)
    whole = chain([encoded(format, header, [header])], pieces)
    return xlsx.packed(whole, row_count * len(header)) if format == "xlsx" else whole


def _array(pieces: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for number, piece in enumerate(pieces):
        yield (b",\n" if number else b"\n") + piece
    yield b"\n]\n"


def _delimited(value: Value) -> str:
    """Text stays text in a spreadsheet, also in one that cuts at semicolons."""
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    # It prints a float several times faster than Python does.
    figure = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return "" if figure == "null" else figure
