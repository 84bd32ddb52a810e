"""Results as CSV, TSV, JSON Lines or xlsx, written a batch of rows at a time."""

import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import orjson

from vitrify.errors import InvalidInputError

Format = Literal["csv", "tsv", "jsonl", "xlsx"]
Value = str | float | bool | None
Batches = Iterable[Sequence[Sequence[Value]]]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(rb"(?:[A-Za-z0-9_][A-Za-z0-9_ .:/%()+-]*)?")


def format_of(name: str) -> Format:
    """The format that a file's name asks for."""
    for known in MEDIA_TYPES:
        if name.lower().endswith(f".{known}"):
            return known
    raise InvalidInputError(f"the name must end in .{', .'.join(MEDIA_TYPES)}", "output")


def stream_table(format: Format, header: Sequence[str], batches: Batches) -> Iterator[bytes]:
    """A file's bytes, in pieces. None and NaN give empty cells, or null."""
    if format == "xlsx":
        return _xlsx(header, batches)
    if format != "jsonl":
        batches = chain([[header]], batches)
    return (text_rows(format, header, batch) for batch in batches if batch)


def text_rows(format: Format, header: Sequence[str], rows: Sequence[Sequence[Value]]) -> bytes:
    """One or more rows of a format that is text, with no header line."""
    if format == "jsonl":
        return _json_lines(header, rows)
    return _delimited(rows, b"," if format == "csv" else b"\t")


def _json_lines(header: Sequence[str], rows: Sequence[Sequence[Value]]) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return b"".join(
        orjson.dumps(dict(zip(header, row, strict=True)), option=options) for row in rows
    )


def _delimited(rows: Sequence[Sequence[Value]], delimiter: bytes) -> bytes:
    """Printing floats is most of the work, and orjson does it many times faster than `csv`.

    JSON never holds a raw control character, so those can stand in for escapes while the text is
    cut at its quotes. The odd pieces are then the strings, and the even ones all between them.
    """
    encoded = orjson.dumps(list(rows), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    pieces = encoded.replace(b"\\\\", b"\1").replace(b'\\"', b"\2").split(b'"')
    between = b"\0".join(pieces[::2]).replace(b"null", b"").replace(b"],[", b"\r\n")
    pieces[::2] = between.replace(b",", delimiter).split(b"\0")
    cells = {piece: _text_cell(piece) for piece in set(pieces[1::2])}
    pieces[1::2] = map(cells.__getitem__, pieces[1::2])
    return b"".join(pieces) + b"\r\n"


def _text_cell(piece: bytes) -> bytes:
    if _HARMLESS.fullmatch(piece):
        return piece
    text: str = orjson.loads(b'"%s"' % piece.replace(b"\1", b"\\\\").replace(b"\2", b'\\"'))
    if _FORMULA.match(text):
        text = f"'{text}"
    return b'"%s"' % text.replace('"', '""').encode()


def _xlsx(header: Sequence[str], batches: Batches) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="vitrify-xlsx-") as folder:
        path = Path(folder, "table.xlsx")
        _write_workbook(path, chain([header], chain.from_iterable(batches)))
        with path.open("rb") as file:
            yield from iter(partial(file.read, 2**18), b"")


def _write_workbook(path: Path, rows: Iterable[Sequence[Value]]) -> None:
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet("results")
        sheet.freeze_panes(1, 1)
        # Formatted as text, so that editing a cell does not turn it into a number or a formula.
        as_text = workbook.add_format({"num_format": "@"})
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                if isinstance(value, str):
                    if value.startswith("<r>") and value.endswith("</r>"):
                        # XlsxWriter would take this for its own markup, and not escape it.
                        sheet.write_rich_string(row, column, "<", "r", value[2:])
                    elif value:
                        sheet.write_string(row, column, value, as_text)
                elif isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif value is not None and math.isfinite(value):
                    sheet.write_number(row, column, value)
