"""All that follows from the names and unit of a feed, worked out once for many feeds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.components import LUMPS, OTHERS, form_in_glass, place, position
from vitrify.chemistry.elements import CUSTOMARY_FORM, formula_weight, grams_per_mole_of_element
from vitrify.chemistry.feed import OXIDE_WHOLE
from vitrify.chemistry.rules import FeedRules
from vitrify.chemistry.species import (
    INORGANIC_CARBON,
    ORGANIC,
    analyte_name,
    atoms_of,
    formula_of,
    is_component,
    retained_element,
)
from vitrify.errors import InvalidInputError

COMPOSITION = "feed.composition"


@dataclass(frozen=True, slots=True)
class Layout:
    typed: tuple[str, ...]
    """The names as typed: first those that stay in the glass, and in a fixed order."""
    names: tuple[str, ...]
    """The same names, canonical."""
    analytes: tuple[str, ...]
    oxide_factors: Floats
    analyte_components: Integers
    membership: Floats
    """(analytes, components), 1 where an analyte counts towards a component."""
    sums: Floats
    """Amounts times this give: oxides, all matter, nitrogen, organic carbon, each of `watched`."""
    watched: tuple[tuple[str, float, float], ...]
    """Elements with their plausible concentrations."""
    plant_rsd: Floats
    counted_as_others: tuple[str, ...]
    taken_as_zero: tuple[str, ...]


def moles_per_unit(analyte: str, unit: str) -> float:
    """The mol/L of an analyte in one of a concentration `unit`."""
    if unit == "mol/L":
        return 1.0
    return (1e-3 if unit == "mg/L" else 1.0) / formula_weight(formula_of(analyte))


def rsd_of(analyte: str, stated: float | Mapping[str, float], default: float = 0.0) -> float:
    """An error stated for one species of an element holds for the others, `SO4` for `SO3`."""
    if not isinstance(stated, Mapping):
        return stated
    if analyte in stated:
        return stated[analyte]
    element = retained_element(analyte)
    related = (rsd for name, rsd in stated.items() if element and retained_element(name) == element)
    return max(related, default=default)


def _resolve(typed: tuple[str, ...], unit: str, components: tuple[str, ...]) -> dict[str, str]:
    """Each canonical name, with the name as typed."""
    resolved: dict[str, str] = {}
    first_of_element: dict[str, str] = {}
    for text in typed:
        field = f"{COMPOSITION}.{text}"
        name = analyte_name(text, field)
        element = retained_element(name)
        if unit in OXIDE_WHOLE and not is_component(name):
            fix = f"give it as {CUSTOMARY_FORM[element]}" if element else "it leaves the melt"
            raise InvalidInputError(
                f"{unit} is for oxides and halogens, and {name} is neither: {fix}. "
                "Elements and ions take mol/L, g/L or mg/L",
                field,
            )
        if unit not in OXIDE_WHOLE and name in LUMPS:
            raise InvalidInputError(f"{name} needs wt% or mass_fraction, not {unit}", field)
        first = first_of_element.setdefault(element, name) if element else name
        # A plant that tells FeO from Fe2O3 takes both.
        if name in resolved or (first != name and not {first, name} <= set(components)):
            raise InvalidInputError(
                f"{element or name} is given twice, as {resolved[first]} and {text}; keep one",
                field,
            )
        resolved[name] = text
    return resolved


def _require(names: Collection[str], required: tuple[str, ...]) -> None:
    stated = {element for name in names for element in atoms_of(name)}
    if missing := [element for element in required if element not in stated]:
        raise InvalidInputError(
            f"the plant requires {', '.join(missing)}, as an element, ion or oxide; "
            "give 0 if there is none",
            f"{COMPOSITION}.{missing[0]}",
        )


def _in_glass(name: str, unit: str, components: tuple[str, ...]) -> tuple[str, float]:
    """An analyte's oxide, and the mass of it (kg/L for a concentration) in one of `unit`."""
    element = retained_element(name)
    if unit in OXIDE_WHOLE or element is None:
        return place(name, components)
    form = form_in_glass(element, components, name)
    moles = moles_per_unit(name, unit) * atoms_of(name)[element]
    return form, moles * grams_per_mole_of_element(form) / 1000


def _nitrogen(names: Collection[str]) -> dict[str, int]:
    oxidised = {name: 1 for name in ("NO3", "NO2") if name in names}
    return oxidised if "NO3" in names or "N" not in names else {"N": 1}


def _organic_carbon(names: Collection[str]) -> dict[str, int]:
    if "TOC" in names:
        return {"TOC": 1}
    if "C" in names:
        return {"C": 1} | dict.fromkeys(("TIC",) if "TIC" in names else INORGANIC_CARBON, -1)
    return {name: atoms_of(name)["C"] for name in ORGANIC}


def lay_out(
    typed: tuple[str, ...], unit: str, components: tuple[str, ...], rules: FeedRules
) -> Layout:
    resolved = _resolve(typed, unit, components)
    _require(resolved, rules.required_analytes)
    analytes = sorted(name for name in resolved if name in LUMPS or retained_element(name))
    names = (*analytes, *sorted(resolved.keys() - analytes))
    placed = [_in_glass(name, unit, components) for name in analytes]
    positions = np.array([position(form, components, COMPOSITION) for form, _ in placed], np.intp)
    factors = np.array([factor for _, factor in placed])

    watched = [
        (element, *bounds)
        for element, bounds in rules.plausible_mol_per_l.items()
        if unit not in OXIDE_WHOLE and any(element in atoms_of(name) for name in names)
    ]
    sums = np.zeros((len(names), 4 + len(watched)))
    sums[: len(analytes), 0] = factors
    if unit in OXIDE_WHOLE:
        sums[:, 1] = 1
    else:
        nitrogen, carbon = _nitrogen(names), _organic_carbon(names)
        for row, name in zip(sums, names, strict=True):
            kg_per_mole = 0 if name == "H2O" else formula_weight(formula_of(name)) / 1000
            counts = [atoms_of(name).get(element, 0) for element, *_ in watched]
            row[1:] = kg_per_mole, nitrogen.get(name, 0), carbon.get(name, 0), *counts
            row[1:] *= moles_per_unit(name, unit)

    plant_rsd = np.array([rsd_of(name, rules.rsd) for name in analytes])
    for shared in (positions, plant_rsd):
        shared.flags.writeable = False
    forms = [components[at] for at in positions.tolist()]
    return Layout(
        typed=tuple(resolved[name] for name in names),
        names=names,
        analytes=tuple(analytes),
        oxide_factors=factors,
        analyte_components=positions,
        membership=np.eye(len(components))[positions],
        sums=sums,
        watched=tuple(watched),
        plant_rsd=plant_rsd,
        counted_as_others=tuple(
            name
            for name, at in zip(analytes, positions.tolist(), strict=True)
            if components[at] == OTHERS != name
        ),
        taken_as_zero=tuple(name for name in components if name not in (*forms, OTHERS)),
    )
