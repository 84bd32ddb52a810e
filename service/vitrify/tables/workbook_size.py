"""Measure a workbook before loading it: the loader holds a sheet's whole rectangle in memory."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.limits import MOST_BYTES, MOST_ROWS, SAMPLE_ROWS, too_many_bytes, too_many_rows

MOST_CELLS = 20_000_000
_MOST_PARTS = 2000
_BLOCK = 2**20
_STRINGS = "xl/sharedstrings.xml"

_FILLED_CELL = rb"""r\s*=\s*["']([A-Za-z]{1,40})(\d{1,40})["'](?!(?: \w+="\w*")* ?/>)"""
_UNUSUAL_CELL = re.compile(rb"<c(?! r=)[\s/>]")
_UNPLACED_CELL = re.compile(rb"[<:]c(?=[\s/>])(?![^<>]*\sr\s*=)")
_ROW_NUMBER = re.compile(rb"""row\s[^<>]*?\br\s*=\s*["'](\d{1,12})""")
_STRING_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")
_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,30})""")
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_ZERO_FORMULA = re.compile(rb'<c r="(\w+)"[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)<v>0</v>')


@contextmanager
def damage_explained() -> Iterator[None]:
    faults = (zlib.error, EOFError, RuntimeError, ValueError, OSError, LookupError, StopIteration)
    try:
        yield
    except (BadZipFile, ParseError, *faults):
        raise InvalidInputError("the workbook is damaged or has a password", "file") from None


def check_size(path: Path) -> None:
    with damage_explained(), ZipFile(path) as archive:
        _check_archive(archive)


def _check_archive(archive: ZipFile) -> None:
    parts = archive.infolist()
    if len(parts) > _MOST_PARTS:
        raise TooLargeError(f"the workbook has over {_MOST_PARTS} parts", "file")
    if sum(part.file_size for part in parts) > MOST_BYTES:
        raise too_many_bytes()
    if "xl/workbook.xml" not in archive.namelist():
        raise InvalidInputError("the file is not an xlsx workbook; save it as xlsx or CSV", "file")
    string_sizes: list[int] = []
    for name in archive.namelist():
        if name.lower() == _STRINGS:
            for block in blocks(archive, name, b"si>"):
                if (count := _STRING_COUNT.search(block)) and int(count[1]) > MOST_CELLS:
                    raise too_many_bytes()
                string_sizes += map(len, re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", block)[:-1])
    # Programs that cannot calculate write 0 for each formula, and ask for a calculation on loading.
    is_stale = any(b'fullCalcOnLoad="1"' in it for it in blocks(archive, "xl/workbook.xml", b">"))
    for name in archive.namelist():
        if name.lower() != _STRINGS:
            _check_sheet(blocks(archive, name, b"row>"), string_sizes, is_stale)


def blocks(archive: ZipFile, name: str, end_tag: bytes) -> Iterator[bytes]:
    """A part in pieces that end on `end_tag`. It may not be larger than the archive says."""
    part = archive.getinfo(name)
    stated, size, rest = part.file_size, 0, b""
    part.file_size += 1
    with archive.open(part) as file:
        while block := file.read(_BLOCK):
            size += len(block)
            if size > stated:
                raise BadZipFile
            head, tag, rest = (rest + block).rpartition(end_tag)
            yield head + tag
            if len(rest) > 8 * _BLOCK:
                yield rest
                rest = rest[-200:]
    yield rest


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _news(width: int) -> re.Pattern[bytes]:
    """Finds a filled cell, and passes over the next ones of its row that are within `width`."""
    rounds, place = divmod(min(width, 702) - 1, 26)
    known = b"[A-%c]" % (65 + place) if width else b"(?!)"
    if rounds > 0:  # two letters
        known = b"(?:[A-Z]|[@-%c][A-Z]|%c%s)" % (63 + rounds, 64 + rounds, known)
    return re.compile(_FILLED_CELL + b'(?:[^r]*+r="%s\\2")*+' % known)


def _check_sheet(pieces: Iterator[bytes], string_sizes: list[int], is_stale: bool) -> None:
    height = width = text_bytes = 0
    for block in pieces:
        if filled := _news(width).findall(block):
            letters, numbers = zip(*filled, strict=True)
            width = max(width, *map(column_number, set(letters)))
            height = max(height, *map(int, set(numbers)))
        if (_UNUSUAL_CELL.search(block) or b":c" in block) and _UNPLACED_CELL.search(block):
            rows = re.split(rb"</(?:\w+:)?row>", block)
            width = max(width, *(len(_UNPLACED_CELL.findall(row)) for row in rows))
            height = max([height + len(rows) - 1, *map(int, _ROW_NUMBER.findall(block))])
        # One long string that many cells share is copied into each of them.
        uses = map(int, _STRING_USE.findall(block))
        text_bytes += sum(string_sizes[use] for use in uses if use < len(string_sizes))
        if height > MOST_ROWS + SAMPLE_ROWS:
            raise too_many_rows()
        if text_bytes > MOST_BYTES:
            raise too_many_bytes()
        if height * width > MOST_CELLS:
            raise TooLargeError(
                f"a sheet spans {height:,} rows and {width:,} columns, over {MOST_CELLS:,} cells; "
                "delete stray cells far from the table, or save it as CSV",
                "file",
            )
        if b"<f" in block and (
            formula := _UNCALCULATED.search(block) or (is_stale and _ZERO_FORMULA.search(block))
        ):
            raise InvalidInputError(
                f"the formula in cell {formula[1].decode()} was never calculated; "
                "open the workbook in a spreadsheet program and save it",
                "file",
            )
