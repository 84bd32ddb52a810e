"""Numbers as people write them: decimal commas, grouped digits, `<0.01`."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

from vitrify.chemistry.spelling import plain
from vitrify.errors import InvalidInputError

Cell = str | float
Row = tuple[int, list[Cell]]
"""The line on which a row starts, and its cells."""

_BLANKS = {"", "-", "--", "---", "na", "n/a", "n.a.", "#n/a", "null", "none", "nm", "not measured"}
_NOT_DETECTED = re.compile(r"n\.?d\.?|b\.?d\.?l?\.?|<\s*[a-z]*|not detected")
_READING = re.compile(
    r"'?(?P<bound>[<>]=?|[≤≥])?\s*(?P<sign>[-+]?)(?P<digits>[.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*)"
    r"(?:(?:e|\s*[x×*]\s*10\^?)(?P<exponent>[-+]?\d+))?\s*(?P<suffix>.*)",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"\d{1,20}(?:\.\d{1,20})?(?:[eE][-+]?\d\d?)?")
_FIGURE = re.compile(
    r"[\[{].*\d|(?:approx\.?|about|ca\.|x)?[\s'<>≤≥~≈=+−-]*[.,]?\d"
    r"(?!\d*(?::\d\d:\d\d|([-/.])\w+\1\d| [A-Z][a-z]{2,8},? \d{4}))"
)
_EITHER_WAY = r"[1-9]\d{0,2}[.,]\d{3}"
_OTHER_MARK = {".": ",", ",": "."}


class Reading(NamedTuple):
    value: float
    bound: int = 0
    """-1 if the truth lies below the value, as in `<0.01`, and 1 if it lies above."""
    suffix: str = ""
    """What follows the number, such as `%` or `mg/L`."""


class Decimals(NamedTuple):
    """How a file writes numbers. It settles `1,234` and `1.234`; others speak for themselves."""

    mark: str = "."
    """Empty if the file uses both about as often."""
    mixed: bool = False

    def read(self, cell: Cell) -> Reading | None:
        """None for a blank. Raises ValueError, with the cause, for anything but a number."""
        if not isinstance(cell, str):
            return Reading(cell)
        text = plain(cell[:200])
        if text.lower() in _BLANKS:
            return None
        if is_undetected(text):
            raise ValueError(f"{quoted(cell)} states no detection limit; write it as <0.01, or 0")
        match = _READING.fullmatch(text)
        digits = match and len(cell) <= 200 and self._standard(match["digits"])
        if not match or not digits:
            raise ValueError(f"{quoted(cell)} is not a number")
        value = float(f"{match['sign']}{digits}e{match['exponent'] or 0}")
        if not math.isfinite(value):
            raise ValueError(f"{quoted(cell)} is too large")
        bound = 0 if not match["bound"] else -1 if match["bound"][0] in "<≤" else 1
        return Reading(value, bound, match["suffix"])

    def bare(self, cell: Cell) -> float:
        """The quick way, for a plain number. Raises ValueError for all else: then use `read`."""
        if self.mark != "." and isinstance(cell, str):
            return float(cell.replace(".", "?").replace(",", "." if self.mark else "?"))
        return float(cell)

    def _standard(self, digits: str) -> str | None:
        if self.mixed and (self.mark or "?") not in digits and re.fullmatch(_EITHER_WAY, digits):
            raise ValueError(f"{digits!r} is ambiguous: the file has decimal points and commas")
        for mark in ",." if self.mark == "," else ".,":
            group = f"[{_OTHER_MARK[mark]} '’]"
            whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
            if re.fullmatch(rf"(?:{whole})(?:[{mark}]\d*)?", digits):
                return re.sub(group, "", digits).replace(mark, ".")
        return None


def _proof_of(mark: str) -> re.Pattern[str]:
    """Finds a cell in which `mark` can only be the decimal mark."""
    return re.compile(
        rf"\n[ <>≤≥+-]*(?!{_EITHER_WAY}[ %]*\n)(?:\d+[{_OTHER_MARK[mark]} ](?=\d{{3}}))*"
        rf"\d*[{mark}]\d+(?:[eE][-+]?\d+)?[ %]*\n"
    )


_PROOFS = {mark: _proof_of(mark) for mark in ".,"}
_ENOUGH_PROOFS = 100
_DOUBTS = {mark: re.compile(rf"\n[ <>≤≥+-]*([1-9]\d{{0,2}}[{mark}]\d{{3}})(?!\d)") for mark in ".,"}


class DecimalsPoll:
    """Works out a file's decimal mark from all of its rows."""

    def __init__(self, delimiter: str) -> None:
        # Points are taken as decimal unless semicolons suggest a locale that groups with them.
        self._doubted = ".," if delimiter == ";" else ","
        self._proofs: Counter[str] = Counter()
        self._first_doubt: tuple[int, str] | None = None

    def add(self, line: int, cells: Sequence[Cell]) -> None:
        try:
            text = "\n" + "\n".join(cast("Sequence[str]", cells)) + "\n"
        except TypeError:  # a workbook's numbers, which have no mark
            if str in map(type, cells):
                self.add(line, [cell for cell in cells if isinstance(cell, str)])
            return
        for mark, proof in _PROOFS.items():
            if mark not in text:
                continue
            is_unrivalled = len(self._proofs) == 1 and self._proofs[mark] > _ENOUGH_PROOFS
            if is_unrivalled or proof.search(text):
                self._proofs[mark] += 1
            elif mark in self._doubted and not self._first_doubt:
                doubt = _DOUBTS[mark].search(text)
                self._first_doubt = (line, doubt[1]) if doubt else None

    def result(self) -> Decimals:
        if self._proofs:
            rare, usual = sorted(".,", key=self._proofs.__getitem__)
            is_clear = self._proofs[usual] > 2 * self._proofs[rare]
            return Decimals(usual if is_clear else "", len(self._proofs) > 1)
        if self._first_doubt:
            line, text = self._first_doubt
            decimal, grouped = text.replace(",", "."), re.sub("[.,]", "", text)
            raise InvalidInputError(
                f"line {line}: {text!r} is ambiguous, {decimal} or {grouped}; "
                f"write it as {text}0 or {grouped}",
                "file",
            )
        return Decimals()


def as_text(cell: Cell) -> str:
    return cell.strip() if isinstance(cell, str) else repr(cell).removesuffix(".0")


def quoted(cell: Cell) -> str:
    return repr(as_text(cell)[:64])


def is_words(cell: Cell) -> bool:
    """Whether a cell holds what could not stand in a column of measurements."""
    return not (as_text(cell)[:200].lower() in _BLANKS or is_undetected(cell) or is_number(cell))


def is_figure(cell: Cell) -> bool:
    """Whether a cell starts with a number that is no date, or is JSON that holds one."""
    return not isinstance(cell, str) or _FIGURE.match(cell[:200]) is not None


def is_undetected(cell: Cell) -> bool:
    return _NOT_DETECTED.fullmatch(as_text(cell)[:200].lower()) is not None


def qualified(result: Cell, qualifier: str, limit: str = "") -> Cell:
    """A result with its laboratory's qualifier: `<2600` for 2600 and `U`. Raises ValueError."""
    text, flag = as_text(result), qualifier.upper().replace(" ", "")
    if re.fullmatch(r"[JBD]*U[UJBD]*|<|N\.?D\.?|BDL", flag) or is_undetected(text):
        figure = text if is_figure(text) else limit
        return f"<{figure.lstrip('<≤= ')}" if figure else "ND"
    if not re.fullmatch(r"[JBD=\-+, ]*", flag):  # estimated, seen in the blank, diluted
        raise ValueError(f"the qualifier {quoted(qualifier)} is not U, J, B or D")
    return result


def is_number(cell: Cell) -> bool:
    if not isinstance(cell, str) or _PLAIN.fullmatch(cell):
        return True
    try:
        reading = Decimals().read(cell)
    except ValueError:
        return False
    return reading is not None and reading.suffix in ("", "%")
