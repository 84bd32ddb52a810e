"""The units of glass properties, however they are spelt."""

import re
from typing import NamedTuple

from vitrify.chemistry.spelling import plain

# For each quantity, the spellings of each unit by its size, as `_key` leaves them.
_SIZES: dict[str, dict[float, str]] = {
    "viscosity": {1: "pas", 0.1: "p poise dpas", 1e-3: "cp mpas centipoise"},
    "conductivity": {1: "s/m", 100: "s/cm", 0.1: "ms/cm"},
    "concentration": {1: "g/l kg/m3 mg/ml", 1e-3: "mg/l ug/ml", 1e3: "g/cm3 g/ml kg/l"},
    "release": {1: "g/m2", 1e-3: "mg/m2", 10: "mg/cm2", 1e4: "g/cm2"},
    "leach rate": {
        1: "g/m2d",
        1e-3: "mg/m2d",
        1e4: "g/cm2d",
        1.44e7: "g/cm2min",
        8.64e7: "kg/m2s",
    },
    "length": {1: "mm", 1e-3: "um", 10: "cm", 1e3: "m", 25.4: "in inch inches", 0.0254: "mil mils"},
    "mass share": {1: "massfraction g/g kg/kg", 0.01: "wt% mass%", 1e-6: "ppm mg/kg"},
    "volume share": {1: "volumefraction", 0.01: "vol%"},
    "temperature": {1: "k kelvin"},
}
_NEGATIVE_POWER = re.compile(r"([a-z]+)-(\d)")
_BETWEEN_FACTORS = re.compile(r"[\s()·⋅*/]|[._°-](?!\d)")


class PropertyUnit(NamedTuple):
    """Equal for two spellings of one unit. An unknown unit is a quantity of its own."""

    quantity: str
    size: float = 1
    zero: float = 0
    """Its zero, in the quantity's unit of size 1."""

    @classmethod
    def of(cls, text: str) -> "PropertyUnit":
        key = _key(text)
        return _KNOWN.get(key) or cls(f"[{key}]")

    @property
    def is_known(self) -> bool:
        return self.quantity in _SIZES


_KNOWN = {
    key: PropertyUnit(quantity, size)
    for quantity, sizes in _SIZES.items()
    for size, keys in sizes.items()
    for key in keys.split()
} | dict.fromkeys(("c", "degc", "celsius"), PropertyUnit("temperature", 1, 273.15))


def same_unit(one: str, other: str) -> bool:
    """`Pa.s` is `Pa·s`, and `g/m2/d` is `g/(m²·day)`."""
    return one == other or PropertyUnit.of(one) == PropertyUnit.of(other)


def _key(unit: str) -> str:
    """What multiplies, then a slash and all that divides: `g m-2 d-1` is `g/m2d`."""
    text = plain(unit.replace("º", "°")).lower().replace("μ", "u").replace("^", "")
    above, _, below = text.replace("day", "d").partition("/")
    inverse = "".join(
        name + power.removeprefix("1") for name, power in _NEGATIVE_POWER.findall(above)
    )
    parts = (_NEGATIVE_POWER.sub("", above), inverse + below)
    return "/".join(_BETWEEN_FACTORS.sub("", part) for part in parts).rstrip("/")
