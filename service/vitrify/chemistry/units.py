"""The units of analytes, traces, sizes and properties, however they are spelt."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from vitrify.chemistry.spelling import plain

KELVIN_AT_ZERO = 273.15
_US_GALLON_L = 3.785411784

# For each quantity, the spellings of each unit by its size, as `_key` leaves them.
_AMOUNTS: dict[str, dict[float, str]] = {
    "mass": {1: "g", 1e3: "kg", 1e-3: "mg", 1e-6: "ug", 1e-9: "ng"},
    "moles": {1: "mol mole moles", 1e3: "kmol", 1e-3: "mmol", 1e-6: "umol"},
    "activity": {1: "bq", 1e-3: "millibq", 1e3: "kbq", 1e6: "megabq", 1e9: "gbq", 1e12: "tbq"}
    | {3.7e10: "ci", 3.7e7: "mci", 3.7e4: "uci", 37: "nci", 0.037: "pci", 1 / 60: "dpm"},
    "volume": {1: "l dm3", 1e-3: "ml cm3 cc", 1e3: "m3 kl"}
    | {_US_GALLON_L: "gal gallons", 1e3 * _US_GALLON_L: "kgal"},
}
_OTHERS: dict[str, dict[float, str]] = {
    "mass": {1e6: "t tonnes"},
    "moles/volume": {1: "molar", 1e-3: "millimolar", 1e-6: "micromolar"},
    "mass/mass": {
        1: "massfraction weightfraction wtfraction massfrac fraction",
        0.01: "wt% %wt mass% weight% %w/w",
        1e-6: "ppm",
        1e-9: "ppb",
    },
    "moles/moles": {1: "molfraction molefraction molarfraction", 0.01: "mol% mole% molar% %mol"},
    "volume/volume": {1: "volumefraction", 0.01: "vol%"},
    "viscosity": {1: "pas", 0.1: "p poise dpas", 1e-3: "cp mpas centipoise"},
    "conductivity": {1: "s/m", 100: "s/cm", 0.1: "ms/cm"},
    "release": {1: "g/m2", 1e-3: "mg/m2", 10: "mg/cm2", 1e4: "g/cm2"},
    "leach rate": {
        1: "g/m2d",
        1e-3: "mg/m2d",
        1e4: "g/cm2d",
        1.44e7: "g/cm2min",
        8.64e7: "kg/m2s",
    },
    "length": {1: "mm", 1e-3: "um", 10: "cm", 1e3: "m", 25.4: "in inch inches", 0.0254: "mil mils"},
    "temperature": {1: "k kelvin"},
}
_NEGATIVE_POWER = re.compile(r"([a-z]+)-(\d)")
_BETWEEN_FACTORS = re.compile(r"[\s()\[\]·⋅*/]|[._°-](?!\d)")
_WORDS = {"percent|pct": "%", r"^in (?=\S)": "", r"[\s_-]per[\s_-]": "/", "lit(re|er)s?": "l"}
# What these mean in an analysis. As a property's unit, M may be metres, and % any share.
_IN_ANALYSES = {"M": "molar", "mM": "millimolar", "uM": "micromolar", "%": "wt%"}


class Unit(NamedTuple):
    """Equal for two spellings of one unit. An unknown unit is a quantity of its own."""

    quantity: str
    """Such as `viscosity`, or for amounts `mass` and `activity/volume`."""
    size: float = 1
    """Amounts are in grams, moles, becquerels and litres."""
    zero: float = 0
    """Its zero, in the quantity's unit of size 1."""

    @classmethod
    def of(cls, text: str) -> "Unit":
        key = _key(text)
        return _KNOWN.get(key) or cls(f"[{key}]")

    @property
    def is_known(self) -> bool:
        return not self.quantity.startswith("[")

    @property
    def counts(self) -> str:
        """`mass`, of mg/L."""
        return self.quantity.partition("/")[0]

    @property
    def per(self) -> str:
        """`volume`, of mg/L. Empty for a whole amount, such as kg."""
        return self.quantity.partition("/")[2]

    def converted(self, value: float, wanted: "Unit") -> float | None:
        """None for another kind of quantity."""
        if self.quantity != wanted.quantity:
            return None
        if self == wanted:
            return value
        return float(f"{(value * self.size + self.zero - wanted.zero) / wanted.size:.14g}")


def _spelt(sizes: dict[str, dict[float, str]]) -> dict[str, Unit]:
    return {
        key: Unit(quantity, size)
        for quantity, own in sizes.items()
        for size, keys in own.items()
        for key in keys.split()
    }


_KNOWN = (
    {
        f"{top}/{bottom}": Unit(
            f"{above.quantity}/{below.quantity}", float(f"{above.size / below.size:.14g}")
        )
        for (top, above), (bottom, below) in product(_spelt(_AMOUNTS).items(), repeat=2)
        if below.quantity in ("mass", "volume")
    }
    | _spelt(_AMOUNTS)
    | _spelt(_OTHERS)
    | dict.fromkeys(("c", "degc", "celsius"), Unit("temperature", 1, KELVIN_AT_ZERO))
)
# A heading such as Na_mg_L has lost its slash.
_OF_AMOUNTS = {key.replace("/", ""): it for key, it in _KNOWN.items() if it.counts in _AMOUNTS}


def same_unit(one: str, other: str) -> bool:
    """`Pa.s` is `Pa·s`, and `g/m2/d` is `g/(m²·day)`."""
    return one == other or Unit.of(one) == Unit.of(other)


@lru_cache(maxsize=4096)
def amount_unit(text: str) -> Unit | None:
    """The unit of an analyte, a trace or a size, if `text` is one."""
    text = plain(text).replace("μ", "u").strip("()[] ")
    if text in ("Mg", "ML"):  # a thousand million times what they are in another letter case
        return None
    key = _key(_IN_ANALYSES.get(text, text))
    return _OF_AMOUNTS.get(_IN_ANALYSES.get(key, key).replace("/", ""))


def _key(unit: str) -> str:
    """What multiplies, then a slash and all that divides: `g m-2 d-1` is `g/m2d`."""
    text = plain(unit.replace("º", "°")).replace("MBq", "megaBq").replace("mBq", "milliBq")
    text = text.replace("MCi", "megaCi").lower().replace("μ", "u").replace("^", "")
    for words, sign in _WORDS.items():
        text = re.sub(words, sign, text)
    above, _, below = text.replace("day", "d").partition("/")
    inverse = "".join(
        name + power.removeprefix("1") for name, power in _NEGATIVE_POWER.findall(above)
    )
    parts = (_NEGATIVE_POWER.sub("", above), inverse + below)
    return "/".join(_BETWEEN_FACTORS.sub("", part) for part in parts).rstrip("/")
