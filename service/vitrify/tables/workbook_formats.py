"""What a sheet shows that its values do not: percentages, and hidden rows and columns."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from vitrify.tables.workbook_size import blocks, column_number, damage_explained

_BUILT_IN_PERCENT = ("9", "10")
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]')
_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)(\s[^<>]*?hidden=["'](?:1|true)[^<>]*)""")
_NUMBERS = re.compile(rb"""\s(r|min|max)=["'](\d{1,9})""")
_STYLED = rb"""<(?:\w+:)?c(?=[^<>]*\ss=["'](?:%s)["'])[^<>]*\sr=["']([A-Z]{1,3})(\d{1,9})"""


class Formats(NamedTuple):
    """Lines and columns count from 1."""

    percentages: dict[int, list[int]]
    """The columns in each line whose cells show a percentage."""
    hidden_lines: set[int]
    hidden_columns: list[range]


def read_formats(path: Path, sheet: str) -> Formats:
    formats = Formats(defaultdict(list), set(), [])
    with damage_explained(), ZipFile(path) as archive:
        styles = b"|".join(b"%d" % number for number in _percent_styles(archive))
        for block in blocks(archive, _part_of(archive, sheet), b"row>"):
            for kind, attributes in _HIDDEN.findall(block) if b"hidden=" in block else ():
                numbers = {name: int(number) for name, number in _NUMBERS.findall(attributes)}
                if kind == b"row":
                    formats.hidden_lines.add(numbers.get(b"r", 0))
                else:
                    formats.hidden_columns.append(range(numbers[b"min"], numbers[b"max"] + 1))
            for letters, line in re.findall(_STYLED % styles, block) if styles else ():
                formats.percentages[int(line)].append(column_number(letters))
    return formats


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = _parsed(archive, "xl/workbook.xml").iterfind(".//{*}sheet")
    own = next(it.attrib for it in sheets if it.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    targets = {it.get("Id"): it.attrib for it in _parsed(archive, "xl/_rels/workbook.xml.rels")}
    return posixpath.normpath(posixpath.join("xl", targets[link]["Target"])).lstrip("/")


def _percent_styles(archive: ZipFile) -> list[int]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = _parsed(archive, "xl/styles.xml")
    codes = dict.fromkeys(_BUILT_IN_PERCENT, "%") | {
        it.get("numFmtId", ""): _LITERAL.sub("", it.get("formatCode", ""))
        for it in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return [number for number, it in used if "%" in codes.get(it.get("numFmtId", ""), "")]


def _parsed(archive: ZipFile, name: str) -> ElementTree.Element:
    if archive.getinfo(name).file_size > 2**25:
        raise ValueError
    return ElementTree.fromstring(archive.read(name))  # expat limits what entities expand to
