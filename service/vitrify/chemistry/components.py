"""The oxides and halogens in which a plant describes its glass."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from vitrify.arrays import Floats
from vitrify.chemistry.elements import CUSTOMARY_FORM, ELEMENT_OF_FORM, grams_per_mole_of_element
from vitrify.chemistry.spelling import LONGEST_NAME, plain, suggestion
from vitrify.errors import InvalidInputError

OTHERS = "Others"
RARE_EARTHS = "Ln2O3"
LUMPS = (OTHERS, RARE_EARTHS)
"""Sums of several oxides, which have no molar mass."""
SUM_TOLERANCE = 0.02
COMPONENT_NAMES = {name.lower(): name for name in (*ELEMENT_OF_FORM, *LUMPS)} | {
    "other": OTHERS,
    **dict.fromkeys(("re2o3", "ree2o3", "reo"), RARE_EARTHS),
}
_RARE_EARTH_ELEMENTS = "Y La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu"


def find_component(text: str) -> str | None:
    return COMPONENT_NAMES.get(plain(text).lower().replace(" ", ""))


def component_name(text: str, field: str | None) -> str:
    """The canonical spelling of an oxide, a halogen or `Others`."""
    if name := find_component(text):
        return name
    if oxide := CUSTOMARY_FORM.get(plain(text).capitalize()):
        hint = f"; give the element as its oxide, {oxide}"
    else:
        hint = suggestion(text, COMPONENT_NAMES)
    raise InvalidInputError(
        f"{text[:LONGEST_NAME]!r} is not an oxide or halogen of glass{hint}", field
    )


def form_in_glass(element: str, components: Sequence[str], given: str | None = None) -> str:
    """The oxide in which a plant counts an element: its own if it names one, else as `given`."""
    named = [name for name in components if ELEMENT_OF_FORM.get(name) == element]
    preferred = [form for form in (given, CUSTOMARY_FORM[element]) if form in named]
    unnamed = given if given is not None and given in ELEMENT_OF_FORM else CUSTOMARY_FORM[element]
    return (*preferred, *named, unnamed)[0]


def position(form: str, components: Sequence[str], field: str | None = None) -> int:
    """Where an oxide is counted: under its own name, with the rare earths, or under `Others`."""
    if form in components:
        return components.index(form)
    if RARE_EARTHS in components and ELEMENT_OF_FORM.get(form) in _RARE_EARTH_ELEMENTS.split():
        return components.index(RARE_EARTHS)
    if OTHERS in components:
        return components.index(OTHERS)
    raise InvalidInputError(f"the components name neither {form} nor {OTHERS}", field)


@lru_cache(maxsize=4096)
def place(name: str, components: tuple[str, ...]) -> tuple[str, float]:
    """The form in which a plant counts an oxide, and the kg of that form in a kg of the oxide."""
    if name in LUMPS:
        return name, 1.0
    form = form_in_glass(ELEMENT_OF_FORM[name], components, name)
    return form, grams_per_mole_of_element(form) / grams_per_mole_of_element(name)


def named_amounts(amounts: Mapping[str, float], field: str) -> dict[str, float]:
    """Amounts of oxides under their canonical names, each given once and not negative."""
    named: dict[str, float] = {}
    for text, amount in amounts.items():
        where = f"{field}.{text[:LONGEST_NAME]}"
        name = component_name(text, where)
        if name in named:
            raise InvalidInputError(f"{name} is given twice", where)
        if not 0 <= amount < math.inf:
            raise InvalidInputError("must be a finite number, 0 or more", where)
        named[name] = amount
    return named


def spread(amounts: Mapping[str, float], components: Sequence[str], field: str) -> Floats:
    """Masses of canonically named oxides, as masses of a plant's components."""
    components = tuple(components)
    masses = np.zeros(len(components))
    for name, amount in amounts.items():
        form, factor = place(name, components)
        if amount:
            masses[position(form, components, f"{field}.{name}")] += amount * factor
    return masses


def is_whole(total: float, whole: float) -> bool:
    return abs(total / whole - 1) <= SUM_TOLERANCE + 1e-12


def glass_fractions(glass: Mapping[str, float], components: Sequence[str], field: str) -> Floats:
    """A glass that a user typed in mass fractions, over `components` and summing to 1."""
    amounts = named_amounts(glass, field)
    total = sum(amounts.values())
    if not is_whole(total, 1):
        hint = "; these look like wt%, so divide them by 100" if 50 < total < 150 else ""
        raise InvalidInputError(
            f"the mass fractions sum to {total:.6g}, more than {SUM_TOLERANCE:.0%} off 1{hint}",
            field,
        )
    masses = spread(amounts, components, field)
    masses /= masses.sum()
    return masses
