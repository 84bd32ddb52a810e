"""A user's file, and the mapping that came with it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple

from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.tables.limits import LONGEST_LINE, MOST_BYTES, MOST_ROWS, too_many_bytes, too_many_rows
from vitrify.tables.mapping import FileMapping

AS_IT_IS = FileMapping()
_OTHER_ENCODING = (
    "name its encoding, as in --encoding windows-1252 or utf-16 (over HTTP, in the mapping), "
    "or save it as 'CSV UTF-8'"
)


class Source(NamedTuple):
    path: Path
    name: str | None = None
    """The user's name for it."""
    mapping: FileMapping = AS_IT_IS

    @property
    def kind(self) -> Literal["workbook", "json", "delimited"]:
        """By content, since an upload's name proves little."""
        if self.path.stat().st_size > MOST_BYTES:
            raise too_many_bytes()
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == b"PK\x03\x04":
            return "workbook"
        if magic == b"\xd0\xcf\x11\xe0":
            cause = "the workbook is in the old xls format or has a password; save it as xlsx"
            raise InvalidInputError(cause, "file")
        with self.text() as text:
            start = text.read(4096)
        if "\0" in start:
            raise InvalidInputError(f"it holds NUL characters; {_OTHER_ENCODING}", "file")
        is_json = self.is_named(".json", ".jsonl", ".ndjson")
        return "json" if is_json or re.match(r'\s*(?:\{\s*["}]|\[\s*[{\]])', start) else "delimited"

    def is_named(self, *suffixes: str) -> bool:
        return (self.name or self.path.name).lower().endswith(suffixes)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        encoding = self.mapping.encoding
        try:
            with self.path.open(encoding=encoding or "utf-8-sig", newline="") as file:
                yield file
        except UnicodeError:
            cause = f"the file is not {encoding or 'UTF-8'} text; {_OTHER_ENCODING}"
            raise InvalidInputError(cause, "file") from None

    def lines(self) -> Iterator[str]:
        with self.text() as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise TooLargeError(f"line {number} is over {LONGEST_LINE >> 20} MB", "file")
                if number > 4 * MOST_ROWS:
                    raise too_many_rows()
                yield line
