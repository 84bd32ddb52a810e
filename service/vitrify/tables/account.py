"""What became of each column and line of a file. Nothing with figures is dropped without a word."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from vitrify.chemistry.species import find_analyte
from vitrify.chemistry.spelling import lookalike, nearest
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, as_text, is_number, quoted
from vitrify.tables.headings import MOLAR, is_harmless, split_heading, units_in_note

_MOST_LINES = 20
_MONTHS = "january february march april may june july august september october november december"
_MONTH = rf"(?:{'|'.join(f'{it}|{it[:3]}' for it in _MONTHS.split())})\b\.?"
_DATE = re.compile(
    rf"\d+([-/.])\w+\1\d+(?:[T ,]+\d+:[\d:.]+Z?)?|(?:\d+\w* |\b){_MONTH} ?(?:\d+\w*,? ?){{0,2}}",
    re.I,
)
_FIGURE = re.compile(r"(?<![\w./])(?<!\w-)x?\d+(?:[.,:/-]\d+)*(?:e[-+]?\d+)?", re.IGNORECASE)
_SETTING = re.compile(
    r"volume|\bvol\b|\bmass(?! ?[f%])|dilut|densit|\brsd|factor|transfer", re.IGNORECASE
)
_NEW = "NEW is a heading such as 'SO4 (mg/L)', 'volume (L)', oxide_mass_kg, 'rsd (%)' or multiplier"


class UnsettledError(InvalidInputError):
    """Some columns or lines hold figures, and only the user can say what they are."""

    places: dict[str, str]
    """Each as a mapping names it, with the cause."""


class ColumnReading(NamedTuple):
    heading: str
    read_as: str | None = None
    """None if it is ignored."""
    unit: str | None = None


class Account:
    def __init__(self, ignored_lines: Collection[int] = ()) -> None:
        self.columns: list[ColumnReading] = []
        self.remarks: list[str] = []
        self.ignored_lines = set(ignored_lines)
        self.unit_lines: dict[int, str] = {}
        """The lines under the header that name a unit, and may change the table's."""
        self._unsettled: dict[str, tuple[str, str]] = {}

    def refuse_column(self, place: str, cause: str, likely: str = "NEW") -> None:
        ways = f"--column {shlex.quote(f'{place}={likely}')}, or --ignore {shlex.quote(place)}"
        self._unsettled[place] = cause, ways

    def refuse_line(self, line: int, cause: str) -> None:
        if len(self._unsettled) < len(self.columns) + _MOST_LINES:
            self._unsettled[f"line {line}"] = cause, f"mend it, or --ignore 'line {line}'"

    def note_units(self, line: int, text: str) -> None:
        if units_in_note(text) or MOLAR.search(text):
            self.unit_lines[line] = text

    def pass_over(self, line: int, cells: list[Cell], *, is_title: bool = False) -> None:
        """A line that is no row of the table. `Volume: 4000` refuses the file, `Report 12` is
        harmless, and a figure in the middle of a sentence is listed."""
        texts = [text for cell in cells if (text := as_text(cell))]
        text, end = _DATE.sub(" ", " ".join(texts)[:1000]), 0
        if not is_title:
            self.note_units(line, text)
        for figure in _FIGURE.finditer(text):
            label, rest = text[end : figure.start()], text[figure.end() :].strip(" .)")
            end, name = figure.end(), split_heading(label.rstrip("-<>=:# "))
            words = re.findall(r"[^\W_]+", name[0]) or [""]
            is_named = any((found := find_analyte(it)) and (it[2:] or it == found) for it in words)
            is_setting = is_named or _SETTING.search(label) or amount_unit(rest)
            if is_harmless(words[-1].lower(), name[1]):
                self.ignored_lines |= {line} if is_setting else set()
            elif is_setting or any(map(is_number, texts)):
                self.refuse_line(line, f"{quoted(text)} has a figure, but is no row of the table")
            else:
                self.ignored_lines.add(line)

    def close(self) -> tuple[str, ...]:
        """Refuses the file if anything is unsettled. Otherwise gives the notes for its results."""
        if self._unsettled:
            each = (f"{place!r}: {why} ({ways})" for place, (why, ways) in self._unsettled.items())
            over_http = 'Over HTTP, send mapping={"columns": {"OLD": "NEW"}, "ignore": ["OLD"]}'
            first = next(iter(self._unsettled))
            is_placed = first.startswith(("line ", "column "))
            field = "file" if is_placed or len(self._unsettled) > 1 else f"column {quoted(first)}"
            error = UnsettledError(
                f"say what to do with {'; '.join(each)}. {_NEW}. {over_http}", field
            )
            error.places = {place: cause for place, (cause, _) in self._unsettled.items()}
            raise error
        unread = {"columns": ignored(self.columns), "lines": sorted(self.ignored_lines)}
        notes = [f"{kind} not read: {listed(own)}" for kind, own in unread.items() if own]
        return (*notes, *self.remarks)


def ignored(columns: Iterable[ColumnReading]) -> tuple[str, ...]:
    return tuple(column.heading for column in columns if column.read_as is None)


def meant(heading: str, names: Mapping[str, str]) -> str:
    """For the example of a mapping: what a heading is a plain slip for, or else `NEW`."""
    name, unit = split_heading(heading)
    slip = nearest(name, names) if name[5:] and name.isalpha() else lookalike(name, names)
    is_plain = slip and slip != name and (not unit or amount_unit(unit) or Unit.of(unit).is_known)
    return slip if slip and is_plain else "NEW"


def listed(items: Collection[object], most: int = 30) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(str(item)[:64] for item in list(items)[:most]) + more
