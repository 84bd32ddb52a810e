"""What a user says about a file, where the file itself leaves it open."""

import codecs
import re
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, field_validator

from vitrify.chemistry.spelling import plain
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.spec import Spec
from vitrify.tables.headings import split_heading
from vitrify.tables.limits import MOST_COLUMNS

_Words = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
_CHARACTER_SETS = re.compile(r"utf-(8|16|32).*|cp\d+|iso8859-\d+|(mac|euc|koi8|gb|big5|shift).*")


class FileMapping(Spec):
    """How to read a file. Letter case is free, and a heading may be given without its unit."""

    columns: dict[_Words, _Words] = Field({}, max_length=MOST_COLUMNS)
    """A heading, or `column 4`, and the heading to read it as: `{"Transfer": "volume_l"}`."""
    ignore: tuple[_Words, ...] = Field((), max_length=MOST_COLUMNS)
    """What is not to be read: a heading, `column 4` or `line 7`."""
    sheet: _Words | None = None
    """The sheet of a workbook that holds the table."""
    unit: _Words | None = None
    """Of a feed's analytes whose unit the file does not state, such as `mg/L`."""
    basis: Literal["wt%", "mol%"] | None = None
    """Whether oxides are by mass or by moles."""
    encoding: _Words | None = None
    """Of a text file that is not UTF-8, such as `windows-1252` or `utf-16`."""

    @field_validator("encoding")
    @classmethod
    def _is_a_character_set(cls, name: str | None) -> str | None:
        try:
            if name is None or _CHARACTER_SETS.fullmatch(codecs.lookup(name).name):
                return name
        except LookupError:
            pass
        raise ValueError("it is not known; try windows-1252, latin-1 or utf-16")

    def heading(self, typed: str, place: str = "") -> str:
        """What a column is read as. Empty if it is to be ignored."""
        if not self._meanings:
            return typed
        name, unit = split_heading(typed)
        for key in (place, typed, name):
            if (new := self._meanings.get(spelling(key))) is not None:
                is_unit = unit and (key == name or amount_unit(unit) or Unit.of(unit).is_known)
                return f"{new} ({unit})" if new and is_unit and not split_heading(new)[1] else new
        return typed

    @cached_property
    def ignored_lines(self) -> set[int]:
        found = (re.fullmatch(r"(?:line|row) (\d{1,9})", spelling(it)) for it in self.ignore)
        return {int(match[1]) for match in found if match}

    @cached_property
    def _meanings(self) -> dict[str, str]:
        meanings = self.columns | dict.fromkeys(self.ignore, "")
        return {spelling(typed): new for typed, new in meanings.items()}


def spelling(heading: str) -> str:
    return " ".join(plain(heading[:200]).casefold().split())
