"""The test temperature that a property's heading states."""

import re

from vitrify.chemistry.spelling import plain
from vitrify.chemistry.units import Unit
from vitrify.tables.glasses import GlassTable

_TEMPERATURE = re.compile(
    r"(?<![\d.,])(?P<range>\d+ ?(?:-|to) ?)?(?P<number>\d,\d{3}|\d{2,4}(?:[.,]\d{1,2})?) ?"
    r"(?:[°o]|deg(?:rees?)?\.?)? ?(?P<unit>c|celsius|k|kelvin|f|fahrenheit)(?![a-z\d])"
)
CELSIUS = Unit.of("°C")


def celsius_of(table: GlassTable, column: str) -> float | None:
    """As in `viscosity at 1150 °C (Pa.s)` or `eta_1423K`. None for a range, or for several."""
    if Unit.of(table.unit(column) or "").quantity == "temperature":
        return None  # `T_13_C (°C)` is a temperature, and was not measured at one
    text = " ".join(plain(table.heading(column)[:200]).lower().replace("_", " ").split())
    found = list(_TEMPERATURE.finditer(text))
    if len(found) != 1 or found[0]["range"]:
        return None
    digits, unit = found[0]["number"], found[0]["unit"][0]
    number = float(digits.replace(",", "" if digits[1] == "," else "."))
    if unit == "k":  # `10k` counts something
        return round(number - CELSIUS.zero, 2) if number > CELSIUS.zero else None
    return round((number - 32) / 1.8, 2) if unit == "f" else number
