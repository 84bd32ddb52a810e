"""Results as CSV, TSV, JSON, JSON Lines or xlsx, written a batch of rows at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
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
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"(?:[A-Za-z0-9_][A-Za-z0-9_ .:/%()+-]*)?")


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
        return _through_json(rows, xlsx.sheet_rows, xlsx.text_cell)
    if format in ("csv", "tsv"):
        delimiter = b"," if format == "csv" else b"\t"

        def lines(figures: bytes) -> bytes:
            return figures.replace(b"null", b"").replace(b"],[", b"\r\n").replace(b",", delimiter)

        return _through_json(rows, lines, _delimited_cell) + b"\r\n"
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


def _through_json(
    rows: Rows, lay_out: Callable[[bytes], bytes], text_cell: Callable[[str], bytes]
) -> bytes:
    """Printing floats is most of the work, and orjson does it many times faster than Python.

    JSON never holds a raw control character, so those can stand in for escapes while the text is
    cut at its quotes. The odd pieces are then the strings. `lay_out` gets all between them, with
    NUL for each string.
    """
    content = orjson.dumps(list(rows), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    if has_escapes := b"\\" in content:
        content = content.replace(b"\\\\", b"\1").replace(b'\\"', b"\2")
    pieces = content.split(b'"')
    pieces[::2] = lay_out(b"\0".join(pieces[::2])).split(b"\0")
    text_of = _unescaped if has_escapes else bytes.decode
    cells = {piece: text_cell(text_of(piece)) for piece in set(pieces[1::2])}
    pieces[1::2] = map(cells.__getitem__, pieces[1::2])
    return b"".join(pieces)


def _unescaped(piece: bytes) -> str:
    text: str = orjson.loads(b'"%s"' % piece.replace(b"\1", b"\\\\").replace(b"\2", b'\\"'))
    return text


def _delimited_cell(text: str) -> bytes:
    if _HARMLESS.fullmatch(text):
        return text.encode()
    if _FORMULA.match(text):
        text = f"'{text}"
    return b'"%s"' % text.replace('"', '""').encode()
