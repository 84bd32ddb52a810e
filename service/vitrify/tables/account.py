"""What became of each column and line of a file. Nothing with figures is dropped without a word."""

import re
import shlex
from collections.abc import Collection
from typing import NamedTuple

from vitrify.chemistry.species import find_analyte
from vitrify.chemistry.units import amount_unit
from vitrify.errors import InvalidInputError
from vitrify.tables.cells import Cell, as_text, is_number, quoted
from vitrify.tables.headings import MOLAR, is_harmless, key_of, split_heading, units_in_note

_MOST_LINES = 20
_FIGURE = re.compile(
    r"(?<![\w./])(?<!\w-)(?<!\d:)\d+(?:[.,]\d+)?(?:e[-+]?\d+)?(?![\d/:-]|[.,]\d)", re.I
)
_DATE_WORD = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|st|nd|rd|th")
_YEAR = re.compile(r"(?:19[6-9]\d|20[0-4]\d)(?<!00)")
_SETTING = re.compile(r"vol|mass|dilut|densit|rsd|factor", re.IGNORECASE)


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

    @property
    def ignored_columns(self) -> tuple[str, ...]:
        return tuple(column.heading for column in self.columns if column.read_as is None)

    def refuse_column(self, place: str, cause: str, likely: str = "HEADING") -> None:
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
        text, end = " ".join(texts)[:1000], 0
        if not is_title:
            self.note_units(line, text)
        for figure in _FIGURE.finditer(text):
            label, rest = text[end : figure.start()], text[figure.end() :].strip(" .)")
            end, word = figure.end(), key_of(split_heading(label.rstrip("-<> "))[0]).split("_")[-1]
            is_date = _DATE_WORD.fullmatch(word) or _DATE_WORD.fullmatch(key_of(rest).split("_")[0])
            is_named = _SETTING.search(label) or any(
                find_analyte(it) == it for it in re.findall(r"\w+", label)
            )
            if is_harmless(word) or is_date or _YEAR.fullmatch(figure[0]):
                if is_named or amount_unit(rest):
                    self.ignored_lines.add(line)
                continue
            is_set = is_named or label.rstrip("-<> ").endswith((":", "="))
            if any(map(is_number, texts)) or amount_unit(rest) or (is_set and rest in ("", "x")):
                self.refuse_line(line, f"{quoted(text)} has a figure, but is no row of the table")
            self.ignored_lines.add(line)

    def close(self) -> tuple[str, ...]:
        """Refuses the file if anything is unsettled. Otherwise gives the notes for its results."""
        if self._unsettled:
            each = (f"{place!r}: {why} ({ways})" for place, (why, ways) in self._unsettled.items())
            over_http = 'Over HTTP, send mapping={"columns": {"OLD": "NEW"}, "ignore": ["OLD"]}'
            first = next(iter(self._unsettled))
            is_placed = first.startswith(("line ", "column "))
            field = "file" if is_placed or len(self._unsettled) > 1 else f"column {quoted(first)}"
            error = UnsettledError(f"say what to do with {'; '.join(each)}. {over_http}", field)
            error.places = {place: cause for place, (cause, _) in self._unsettled.items()}
            raise error
        ignored = {"columns": self.ignored_columns, "lines": sorted(self.ignored_lines)}
        notes = [f"{kind} not read: {listed(own)}" for kind, own in ignored.items() if own]
        return (*notes, *self.remarks)


def listed(items: Collection[object], most: int = 30) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(str(item)[:64] for item in list(items)[:most]) + more
