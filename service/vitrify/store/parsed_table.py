"""A table as it was understood when it was stored, so that no later reader can change it."""

import zlib
from dataclasses import dataclass, replace
from itertools import compress

import msgspec
import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Decimals
from vitrify.tables.glasses import GlassTable

_FLOAT = "<f8"


class _Column(msgspec.Struct):
    """Stored by field name, as is `_Content`: a new field needs a default."""

    heading: str
    name: str
    unit: str | None
    texts: list[str]
    numbers: bytes = b""
    below_detection: tuple[int, ...] = ()
    why_not_numbers: str | None = None
    above_range: tuple[int, ...] = ()
    """The lines of values such as `>100`, as `below_detection` has those such as `<0.01`."""


class _Content(msgspec.Struct):
    components: tuple[str, ...]
    glasses: bytes
    lines: tuple[int, ...]
    columns: list[_Column]


@dataclass(frozen=True)
class ParsedTable(GlassTable):
    """Gives the readings that were stored, and reads no cell again."""

    _parsed: list[_Column]

    @classmethod
    def from_bytes(cls, packed: bytes) -> "ParsedTable":
        content = msgspec.msgpack.decode(zlib.decompress(packed), type=_Content)
        glasses = np.frombuffer(content.glasses, _FLOAT).reshape(len(content.lines), -1)
        names = tuple(column.name for column in content.columns)
        headings = tuple(column.heading for column in content.columns)
        return cls(
            content.components,
            glasses,
            content.lines,
            names,
            headings,
            [],
            Decimals(),
            content.columns,
        )

    def numbers(self, column: str) -> Floats:
        return np.frombuffer(self._numeric(column).numbers, _FLOAT).copy()

    def bounds(self, column: str) -> Integers:
        own, lines = self._numeric(column), self.lines
        return np.isin(lines, own.above_range).astype(np.intp) - np.isin(lines, own.below_detection)

    def texts(self, column: str) -> list[str]:
        return list(self._parsed[self._index(column)].texts)

    def unit(self, column: str) -> str | None:
        return self._parsed[self._index(column)].unit

    def all_columns(self) -> list[tuple[str, str | None, Floats | str]]:
        """Each column's name, its unit, and its numbers or the reason why it has none."""
        return [
            (c.name, c.unit, c.why_not_numbers or np.frombuffer(c.numbers, _FLOAT))
            for c in self._parsed
        ]

    def _numeric(self, column: str) -> _Column:
        parsed = self._parsed[self._index(column)]
        if parsed.why_not_numbers:
            raise InvalidInputError(parsed.why_not_numbers, "file")
        return parsed


def pack(table: GlassTable) -> bytes:
    """What `ParsedTable.from_bytes` opens."""
    columns = [_parsed_column(table, index) for index in range(len(table.columns))]
    glasses = table.glasses.astype(_FLOAT).tobytes()
    content = _Content(table.components, glasses, table.lines, columns)
    return zlib.compress(msgspec.msgpack.encode(content), 1)


def _parsed_column(table: GlassTable, index: int) -> _Column:
    heading, name = table.headings[index], table.columns[index]
    cells = [[row[index]] for row in table._cells]
    alone = replace(
        table, columns=(name,), headings=(heading,), _cells=cells
    )  # headings may repeat
    column = _Column(heading, name, alone.unit(heading), alone.texts(heading))
    try:
        column.numbers = alone.numbers(heading).astype(_FLOAT).tobytes()
        if any("<" in text or ">" in text or not text.isascii() for text in column.texts):
            bounds = alone.bounds(heading)
            column.below_detection = tuple(compress(table.lines, bounds < 0))
            column.above_range = tuple(compress(table.lines, bounds > 0))
    except InvalidInputError as error:
        column.why_not_numbers = error.cause
    return column
