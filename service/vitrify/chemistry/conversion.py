"""From the units of a laboratory's report to those of a feed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from vitrify.chemistry.components import LUMPS, SUM_TOLERANCE, is_whole
from vitrify.chemistry.elements import CUSTOMARY_FORM, HALOGENS, formula_weight
from vitrify.chemistry.feed import UnitName
from vitrify.chemistry.species import (
    LOSS_ON_IGNITION,
    atoms_of,
    formula_of,
    is_component,
    retained_element,
)
from vitrify.chemistry.units import Unit, amount_unit
from vitrify.errors import InvalidInputError

_DENSITY_G_PER_L = (500, 5000)


class Reported(NamedTuple):
    name: str
    unit: Unit
    form: str | None = None
    """What it is counted as, if not as itself: CO3 in `TIC as CO3`."""


class Sample(NamedTuple):
    """What is known of the material that was analysed."""

    density_g_per_l: float | None = None
    volume_l: float | None = None


def analyte_unit(text: str) -> Unit:
    unit = amount_unit(text)
    if unit is None or unit.counts not in ("mass", "moles"):
        cause = (
            f"{text[:64]!r} is not a known unit of an analyte, such as mol/L, mg/L, wt% or mg/kg"
        )
        raise InvalidInputError(cause, "unit")
    return unit


@lru_cache(maxsize=1024)
def trace_unit(text: str | None, counted_in: str) -> Unit | None:
    """With its size in what the plant counts, which may be a word of the plant's own."""
    if text is None:
        return None
    name = counted_in.partition("/")[0].strip()
    own, unit = amount_unit(name), amount_unit(text)
    if own is None:
        own, unit = Unit("activity"), amount_unit(re.sub(f"^{re.escape(name)}", "Bq", text))
        unit = unit if text.startswith(name) else None
    if unit is None or unit.counts != own.counts:
        raise InvalidInputError(
            f"{text[:64]} cannot be converted to the plant's {counted_in}", "unit"
        )
    return unit._replace(size=unit.size / own.size)


def main_element(analyte: str) -> str | None:
    """The one that a laboratory measures: S of SO4, and N of NO3."""
    return retained_element(analyte) or next((it for it in "CN" if it in atoms_of(analyte)), None)


def as_oxide(analyte: str, *, by_moles: bool) -> tuple[str | None, float]:
    """What an analyte leaves in a glass, and the grams of that from a gram or a mole of it."""
    if analyte in LUMPS and by_moles:
        raise InvalidInputError(f"{analyte} has no molar mass; give the oxides by mass", "unit")
    if is_component(analyte):
        return analyte, formula_weight(analyte) if by_moles else 1.0
    if (element := retained_element(analyte)) is None:
        return None, 0.0
    oxide = CUSTOMARY_FORM[element]
    grams = formula_weight(oxide) * atoms_of(analyte)[element] / atoms_of(oxide)[element]
    return oxide, grams if by_moles else grams / formula_weight(analyte)


class Conversion:
    """Worked out once for all the rows with these analytes and units.

    An analysis by mass, or an inventory, is of a liquid if a density or a volume says how much of
    it a litre holds. Otherwise it is of a solid, and becomes a feed of oxides.
    """

    def __init__(self, analytes: Sequence[Reported], sample: Sample) -> None:
        self.analytes = analytes
        self._units = {own.name: own.unit for own in analytes}
        self.factors = [own.unit.size * _own_per_form(own) for own in analytes]
        """Multiply each figure by its factor, and then `finish`."""
        self.pers = pers = {own.unit.per for own in analytes}
        self._has_oxides = any(is_component(it) and it not in HALOGENS for it in self._units)
        self.is_liquid = bool(
            "volume" in pers
            or (sample.volume_l and "" in pers)
            or (sample.density_g_per_l and pers == {"mass"} and not self._has_oxides)
        )
        self.unit: UnitName
        if self.is_liquid:
            self._plan_liquid(analytes, sample)
        elif len(pers) > 1:
            raise InvalidInputError("shares, mol% and whole amounts cannot be mixed", "unit")
        else:
            self.unit = "wt%"
        self.is_final = pers == {"volume"}
        """Whether `finish` has nothing to do."""
        if not self.is_liquid and all(
            is_component(own.name) and own.unit.quantity == "mass/mass" for own in analytes
        ):
            is_fraction = all(own.unit.size == 1 for own in analytes)
            self.unit, self.is_final = "mass_fraction" if is_fraction else "wt%", True
            self.factors = [factor * (1 if is_fraction else 100) for factor in self.factors]
        self.is_as_typed = set(self.factors) == {1}

    def _plan_liquid(self, analytes: Sequence[Reported], sample: Sample) -> None:
        for name, unit, _ in analytes:
            if unit.per == "moles" or name in (*LUMPS, LOSS_ON_IGNITION):
                cause = f"concentrations cannot be mixed with shares of oxides, such as {name}"
                raise InvalidInputError(cause, "unit")
            per_litre(unit.per, sample, name)
        names: list[UnitName] = [
            "mol/L" if unit.counts == "moles" else "g/L" if unit.size >= 1 else "mg/L"
            for _, unit, _ in analytes
        ]
        self.unit = names[0] if len(set(names)) == 1 else "mol/L"
        for place, (name, unit, _) in enumerate(analytes):
            if self.unit == "mg/L":
                self.factors[place] *= 1000
            elif self.unit == "mol/L" and unit.counts == "mass":
                self.factors[place] /= formula_weight(formula_of(name))

    def finish(self, amounts: dict[str, float], sample: Sample) -> tuple[dict[str, float], float]:
        """The composition and, for a solid, its grams of oxides: in a gram, or in an inventory."""
        if self.is_final:
            return amounts, 1.0
        if self.is_liquid:
            per = {name: per_litre(self._units[name].per, sample, name) for name in amounts}
            return {name: amount * per[name] for name, amount in amounts.items()}, 1.0
        oxides: dict[str, float] = {}
        lost = 0.0
        for name, amount in amounts.items():
            oxide, grams = as_oxide(name, by_moles=self._units[name].counts == "moles")
            if oxide in oxides:
                cause = f"{retained_element(name)} is given twice; keep one"
                raise InvalidInputError(cause, f"feed.composition.{name}")
            if oxide:
                oxides[oxide] = amount * grams
            else:
                lost += amount
        total = sum(oxides.values())
        self._require_whole(total, lost, sum(amounts.values()))
        return {name: 100 * grams / total for name, grams in oxides.items()}, total

    def _require_whole(self, oxides: float, lost: float, reported: float) -> None:
        """A table of oxides must add up. One of elements leaves out oxygen and water."""
        (per,) = self.pers
        total = reported if per == "moles" else oxides
        if not oxides > 0:
            cause = "every analyte that stays in the glass is zero"
        elif per and (self._has_oxides or per == "moles"):
            if is_whole(total, 1) or (per == "mass" and is_whole(total + lost, 1)):
                return
            cause = f"the oxides sum to {100 * total:.6g}, more than {SUM_TOLERANCE:.0%} off 100"
        elif per and total > 1 + SUM_TOLERANCE:
            cause = f"as oxides, these elements would be {100 * total:.4g}% of the sample"
        else:
            return
        raise InvalidInputError(cause, "feed.composition")

    def renamed(self, analyte: str) -> str | None:
        """Its name in the feed's composition."""
        return analyte if self.is_liquid else as_oxide(analyte, by_moles=False)[0]

    def trace(self, unit: Unit | None, name: str, sample: Sample, oxide_grams: float) -> float:
        """From a trace in `unit` to its amount in a litre of a liquid, or in a kg of oxides."""
        if unit is None:
            return 1.0
        if self.is_liquid and (unit.per or "" in self.pers):
            return unit.size * per_litre(unit.per, sample, name)
        if not self.is_liquid and {unit.per} == self.pers:
            return unit.size * 1000 / oxide_grams
        form = "per litre" if self.is_liquid else "whole" if "" in self.pers else "per kg"
        raise InvalidInputError(f"give it {form}, like the analytes", f"feed.traces.{name}")


def _own_per_form(reported: Reported) -> float:
    """The analyte in a gram or a mole of the form that it is counted as."""
    name, unit, form = reported
    if form is None:
        return 1.0
    element = main_element(name) or ""
    moles = atoms_of(form)[element] / atoms_of(name)[element]
    weights = formula_weight(formula_of(name)) / formula_weight(formula_of(form))
    return moles * weights if unit.counts == "mass" else moles


def per_litre(per: str, sample: Sample, name: str) -> float:
    if per == "volume":
        return 1.0
    if not per:
        if not sample.volume_l:
            raise InvalidInputError(f"{name} is a whole amount, so it needs volume_l", "unit")
        return 1 / sample.volume_l
    density, (least, most) = sample.density_g_per_l, _DENSITY_G_PER_L
    if not density:
        cause = f"{name} is by mass, so it needs a column such as 'density (g/mL)'"
        raise InvalidInputError(cause, "unit")
    if not least <= density <= most:
        raise InvalidInputError(f"{density / 1000:g} g/mL is implausible", "density")
    return density
