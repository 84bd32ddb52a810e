"""What a laboratory reports: elements, ions, oxides and sums such as TOC."""

import re
from functools import lru_cache

from molmass import ELEMENTS

from vitrify.chemistry.components import COMPONENT_NAMES, LUMPS
from vitrify.chemistry.elements import CUSTOMARY_FORM, ELEMENT_OF_FORM, VOLATILE, atoms
from vitrify.chemistry.spelling import LONGEST_NAME, plain, suggestion
from vitrify.errors import InvalidInputError

_IONS = """
    SO4 HSO4 S2O3 PO4 HPO4 H2PO4 NO3 NO2 NH4 NH3 CO3 HCO3 CO2 OH H2O CN CrO4 Cr2O7 AlO2 Al(OH)4
    Al(OH)3 SiO3 SiO4 BO2 BO3 B4O7 B(OH)4 H3BO3 MoO4 WO4 MnO4 TcO4 ReO4 SeO4 AsO4 VO4 IO3 ClO3
    ClO4 BrO3
"""
ORGANIC = ("C2O4", "HCOO", "CH3COO", "C2H3O3", "C6H5O7", "C10H12N2O8")
INORGANIC_CARBON = ("CO3", "HCO3", "CO2")
LOSS_ON_IGNITION = "LOI"
"""Only a file may report it, beside the oxides of a solid."""
_SUMS = {"TOC": "C", "TIC": "C"}
_COMMON_NAMES = {
    "Al": ("aluminium", "aluminum"),
    "Cs": ("caesium", "cesium"),
    "S": ("sulphur", "sulfur"),
    "N": ("tn", "total nitrogen"),
    "C": ("total carbon",),
    "TOC": ("total organic carbon",),
    "TIC": ("total inorganic carbon",),
    "F": ("fluoride",),
    "Cl": ("chloride",),
    "Br": ("bromide",),
    "I": ("iodide",),
    "SO4": ("sulfate", "sulphate"),
    "PO4": ("phosphate", "orthophosphate"),
    "NO3": ("nitrate",),
    "NO2": ("nitrite",),
    "NH4": ("ammonium",),
    "NH3": ("ammonia",),
    "CO3": ("carbonate",),
    "OH": ("hydroxide", "free oh", "free hydroxide"),
    "CrO4": ("chromate",),
    "C2O4": ("oxalate",),
    "HCOO": ("formate", "cho2", "cooh", "hco2"),
    "CH3COO": ("acetate", "c2h3o2", "ch3co2"),
    "C2H3O3": ("glycolate",),
    "C6H5O7": ("citrate",),
    "C10H12N2O8": ("edta",),
}
_ELEMENTS = (*CUSTOMARY_FORM, "H", "C", "N")
ANALYTE_NAMES = (
    {name.lower(): name for name in (*_ELEMENTS, *_IONS.split(), *ORGANIC, *_SUMS)}
    | COMPONENT_NAMES
    | {ELEMENTS[symbol].name.lower(): symbol for symbol in _ELEMENTS}
    | {alias: name for name, aliases in _COMMON_NAMES.items() for alias in aliases}
)
# Symbols that mean something else in capitals, and so must be spelt exactly.
_EXACT_ONLY = {
    "Co": "Co for cobalt, or CO3 for carbonate",
    "Po": "Po for polonium, or PO4 for phosphate",
    "Hf": "Hf for hafnium, or F for fluoride",
    "Tc": "Tc for technetium, or C for total carbon",
}
_CHARGE = re.compile(r"(?P<body>.+?)[ ^(]*(?:(?<=[ ^(])\d)?(?P<sign>[-+=])(?:[-+]{1,2}|\d)?\)?")
_NUCLIDE = re.compile(r"([A-Za-z]{1,2})[- ](\d{2,3}m?)|(\d{2,3})-?([A-Za-z]{1,2})")


def _readings(text: str) -> list[str]:
    """`text` without its charge. In `SO42-` and `Fe3+` the last digit may belong to the charge."""
    charged = _CHARGE.fullmatch(text)
    if not charged:
        return [text]
    body = charged["body"]
    if not body[-1].isdigit():
        return [body]
    return [body[:-1], body] if charged["sign"] == "+" else [body, body[:-1]]


def _spaced_formula(key: str) -> str | None:
    """`Ca O` is CaO, but `S I` is not silicon."""
    name = ANALYTE_NAMES.get(key.replace(" ", ""))
    return None if name in _ELEMENTS else name


@lru_cache(maxsize=4096)
def find_analyte(text: str) -> str | None:
    """The canonical name of an analyte, or None if `text` is unknown or ambiguous."""
    for reading in _readings(plain(text)):
        key = reading.lower()
        if name := ANALYTE_NAMES.get(key) or _spaced_formula(key):
            ambiguous = name in _EXACT_ONLY and len(reading) == 2 and reading != name
            return None if ambiguous else name
    return None


def find_nuclide(text: str) -> str | None:
    """`Cs-137` for `cs 137` or `137Cs`."""
    if not (match := _NUCLIDE.fullmatch(plain(text))):
        return None
    symbol, mass_number = (match[1] or match[4]).capitalize(), match[2] or match[3]
    if symbol not in _ELEMENTS:
        return None
    protons = ELEMENTS[symbol].number
    return f"{symbol}-{mass_number}" if 2 <= int(mass_number.rstrip("m")) / protons < 2.7 else None


def analyte_name(text: str, field: str | None) -> str:
    if name := find_analyte(text):
        return name
    shown = repr(text[:LONGEST_NAME])
    if choices := _EXACT_ONLY.get(plain(text).capitalize()):
        raise InvalidInputError(f"{shown} is ambiguous: write {choices}", field)
    if find_nuclide(text):
        raise InvalidInputError(f"{shown} is a nuclide: give it under traces", field)
    raise InvalidInputError(f"unknown analyte {shown}{suggestion(text, ANALYTE_NAMES)}", field)


def formula_of(analyte: str) -> str:
    """The formula in which an analyte is reported: TOC is reported as carbon."""
    return _SUMS.get(analyte, analyte)


def atoms_of(analyte: str) -> dict[str, int]:
    return {} if analyte in (*LUMPS, LOSS_ON_IGNITION) else atoms(formula_of(analyte))


def retained_element(analyte: str) -> str | None:
    """The element of an analyte that stays in the glass."""
    return next((element for element in atoms_of(analyte) if element not in VOLATILE), None)


def leaves_the_melt(analyte: str) -> bool:
    return not (is_component(analyte) or retained_element(analyte))


def is_component(analyte: str) -> bool:
    return analyte in ELEMENT_OF_FORM or analyte in LUMPS
