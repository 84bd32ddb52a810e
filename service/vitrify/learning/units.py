"""A measured value in its property's unit, or the reason why it cannot be."""

import math
import re

from vitrify.chemistry.spelling import plain
from vitrify.errors import InvalidInputError
from vitrify.uncertainty.property_model import Scale

# For each kind of quantity, the spellings of each unit by its size.
_SIZES: dict[str, dict[float, str]] = {
    "viscosity": {1: "pas", 0.1: "p poise dpas", 1e-3: "cp mpas centipoise"},
    "conductivity": {1: "s/m", 100: "s/cm", 0.1: "ms/cm"},
    "concentration": {1: "g/l kg/m3 mg/ml", 1e-3: "mg/l ug/ml", 1e3: "g/cm3 g/ml kg/l"},
    "release": {1: "g/m2", 1e-3: "mg/m2", 10: "mg/cm2"},
    "length": {1: "mm", 1e-3: "um", 10: "cm", 1e3: "m", 25.4: "in inch inches", 0.0254: "mil mils"},
    "mass share": {1: "massfraction g/g kg/kg", 0.01: "wt% mass%", 1e-6: "ppm mg/kg"},
    "volume share": {1: "volumefraction", 0.01: "vol%"},
    "temperature": {1: "c degc celsius k kelvin"},
}
_UNITS = {
    key: (kind, size)
    for kind, sizes in _SIZES.items()
    for size, keys in sizes.items()
    for key in keys.split()
}
_ZERO_IN_KELVIN = dict.fromkeys(("c", "degc", "celsius"), 273.15)
_LARGEST = 1e30


def checked_value(value: float, unit: str | None, own_unit: str, scale: Scale, field: str) -> float:
    """`value` in `own_unit`. Refuses another kind of quantity, and what is impossible."""
    if scale == "logit":
        if value not in (0, 1):
            raise InvalidInputError("give the outcome of the test: true or false, 1 or 0", field)
        return float(value)
    if isinstance(value, bool):
        raise InvalidInputError(f"this is no pass/fail test: give a number in {own_unit}", field)
    given, own = _key(unit or own_unit), _key(own_unit)
    kind, size = _UNITS.get(own, (None, 1))
    if given != own:
        if kind is None or _UNITS.get(given, (None,))[0] != kind:
            raise InvalidInputError(f"{unit} cannot be converted to {own_unit}", field)
        absolute = value * _UNITS[given][1] + _ZERO_IN_KELVIN.get(given, 0)
        value = float(f"{(absolute - _ZERO_IN_KELVIN.get(own, 0)) / size:.14g}")
    least = -_ZERO_IN_KELVIN.get(own, 0) if kind else -math.inf
    most = 1 / size if kind in ("mass share", "volume share") else math.inf
    if not least <= value <= most or abs(value) >= _LARGEST or (scale == "log" and value <= 0):
        raise InvalidInputError(f"{value:g} {own_unit} is impossible", field)
    return value


def _key(unit: str) -> str:
    return re.sub(r"[\s._·⋅*^°-](?!\d)|\^", "", plain(unit).lower().replace("μ", "u"))
