"""A column of dates as spreadsheets write them. Day or month first is settled by all its cells."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from vitrify.errors import InvalidInputError
from vitrify.tables.cells import quoted

_DAY_FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCK_FORMS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_DAY_AND_CLOCK = re.compile(r"(.*?)(?:,? (\d{1,2}:.*))?")
_SERIAL, _SERIAL_ORIGIN = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?"), datetime(1899, 12, 30)
_ADVICE = "write dates like 2026-03-14, or 2026-03-14T14:30:00Z"


def iso_dates(texts: dict[int, str], field: str) -> dict[int, str]:
    """By line, in ISO 8601."""
    found: dict[int, datetime] = {}
    readings: dict[int, dict[str, datetime]] = {}
    forms: tuple[str, ...] = _DAY_FORMS
    for line, text in texts.items():
        if moment := _plain(text):
            found[line] = moment
            continue
        readings[line] = _readings(text, forms)
        if not (forms := tuple(readings[line])):
            kind = "a date" if len(readings) == 1 else "a date like those above it"
            raise InvalidInputError(f"line {line}: {quoted(text)} is not {kind}; {_ADVICE}", field)
    for line, own in readings.items():
        if len({own[form] for form in forms}) > 1:
            cause = f"{quoted(texts[line])} could have the day or the month first"
            raise InvalidInputError(f"line {line}: {cause}; {_ADVICE}", field)
        found[line] = own[forms[0]]
    return {line: moment.isoformat() for line, moment in found.items()}


def _plain(text: str) -> datetime | None:
    if _SERIAL.fullmatch(text):
        return _SERIAL_ORIGIN + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def _readings(text: str, forms: tuple[str, ...]) -> dict[str, datetime]:
    """What it says in each of the forms that it fits."""
    parts = _DAY_AND_CLOCK.fullmatch(" ".join(text[:100].split()))
    assert parts, "any one line matches"
    clocks = (
        [it.time() for it in _parsed(parts[2], _CLOCK_FORMS).values()] if parts[2] else [time()]
    )
    days = _parsed(parts[1], forms)
    return {form: datetime.combine(day, clock) for form, day in days.items() for clock in clocks}


def _parsed(text: str, forms: tuple[str, ...]) -> dict[str, datetime]:
    found = {}
    for form in forms:
        with suppress(ValueError):
            found[form] = datetime.strptime(text, form)
    return found
