"""From a feed to the oxides that it leaves in the melt."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.chemistry.components import SUM_TOLERANCE, is_whole
from vitrify.chemistry.feed import OXIDE_WHOLE, UNITS, Feed
from vitrify.chemistry.layout import COMPOSITION, Layout, lay_out, rsd_of
from vitrify.chemistry.rules import FeedRules
from vitrify.chemistry.species import analyte_name, atoms_of, retained_element
from vitrify.errors import InvalidInputError

__all__ = ["Analysis", "FeedReader", "FeedRules"]

# Whatever the plant: no slurry holds more, and less is clean water.
_MOST_SOLIDS_KG_PER_L = 3.0
_LEAST_OXIDES_KG_PER_L = 1e-6


class Analysis(NamedTuple):
    oxides: Floats
    """Mass fractions over the plant's components."""
    oxide_sd: Floats
    oxide_kg_per_l: float | None
    analytes: tuple[str, ...]
    """Those that stay in the glass. The next three arrays run over them."""
    analyte_components: Integers
    analyte_shares: Floats
    analyte_rsd: Floats
    nitrogen_mol_per_l: float
    organic_carbon_mol_per_l: float
    counted_as_others: tuple[str, ...]
    taken_as_zero: tuple[str, ...]
    undetected: Floats | None
    """The part of `oxides` that is counted at a detection limit, if any is."""


class FeedReader:
    """Reads feeds for one plant."""

    def __init__(self, components: Sequence[str], rules: FeedRules) -> None:
        self.components = tuple(components)
        self.rules = rules
        self._layout = lru_cache(maxsize=512)(self._lay_out)

    def __reduce__(self) -> tuple[type["FeedReader"], tuple[tuple[str, ...], FeedRules]]:
        return FeedReader, (self.components, self.rules)

    def read(self, feed: Feed) -> Analysis:
        layout, amounts, sums = self._add_up(feed, feed.unit)
        if fault := _fault(feed.unit, layout, sums):
            hint = self._likely_unit(feed) if sums[0] else ""
            raise InvalidInputError(fault.cause + hint, fault.field)
        shares = amounts[: len(layout.analytes)] * layout.oxide_factors
        shares /= sums[0]
        rsd = layout.plant_rsd if feed.rsd is None else _own_rsd(feed.rsd, layout, feed.traces)
        errors, undetected = shares * rsd, None
        if feed.below_detection:
            is_limit = [name in feed.below_detection for name in layout.typed[: len(shares)]]
            undetected = (shares * is_limit).dot(layout.membership)
        return Analysis(
            shares.dot(layout.membership),
            np.sqrt((errors * errors).dot(layout.membership)),
            None if feed.unit in OXIDE_WHOLE else sums[0],
            layout.analytes,
            layout.analyte_components,
            shares,
            rsd,
            sums[2],
            max(sums[3], 0.0),
            layout.counted_as_others,
            layout.taken_as_zero,
            undetected,
        )

    def _lay_out(self, typed: tuple[str, ...], unit: str) -> Layout:
        return lay_out(typed, unit, self.components, self.rules)

    def _add_up(self, feed: Feed, unit: str) -> tuple[Layout, Floats, list[float]]:
        layout = self._layout(tuple(feed.composition), unit)
        amounts = np.fromiter(map(feed.composition.get, layout.typed), float, len(layout.typed))
        return layout, amounts, amounts.dot(layout.sums).tolist()

    def _likely_unit(self, feed: Feed) -> str:
        """Name the units in which the same figures would be believable."""
        likely = []
        for unit in UNITS.values():
            try:
                layout, _, sums = self._add_up(feed, unit)
            except InvalidInputError:
                continue
            if not _fault(unit, layout, sums):
                likely.append(unit)
        # A sum that is whole is stronger evidence than a concentration within its range.
        if feed.unit in OXIDE_WHOLE or OXIDE_WHOLE.keys() & likely:
            likely = [unit for unit in likely if unit in OXIDE_WHOLE]
        if likely:
            return f"; the figures look like {' or '.join(likely)}, not {feed.unit}"
        if feed.unit == "mol/L":
            layout, _, sums = self._add_up(feed, "mol/L")
            if not _fault("mol/L", layout, [total / 1000 for total in sums]):
                return "; the figures look like mmol/L, so divide them by 1000"
        return ""


def _fault(unit: str, layout: Layout, sums: list[float]) -> InvalidInputError | None:
    oxides, matter = sums[0], sums[1]
    if not oxides:
        return InvalidInputError("every analyte that stays in the glass is zero", COMPOSITION)
    if whole := OXIDE_WHOLE.get(unit):
        if is_whole(matter, whole):
            return None
        cause = f"the oxides sum to {matter:.6g}, more than {SUM_TOLERANCE:.0%} off {whole:g}"
        return InvalidInputError(cause, COMPOSITION)
    for (element, least, most), mol_per_l in zip(layout.watched, sums[4:], strict=True):
        if not least * (1 - 1e-9) <= mol_per_l <= most * (1 + 1e-9):
            row = next(row for row, name in enumerate(layout.names) if element in atoms_of(name))
            return InvalidInputError(
                f"{mol_per_l:.4g} mol/L of {element} is implausible: "
                f"the plant expects {least:g} to {most:g} mol/L",
                f"{COMPOSITION}.{layout.typed[row]}",
            )
    if matter > _MOST_SOLIDS_KG_PER_L:
        cause = f"{matter:.4g} kg of analytes in a litre is implausibly high"
        return InvalidInputError(cause, COMPOSITION)
    if oxides < _LEAST_OXIDES_KG_PER_L:
        cause = f"{oxides:.4g} kg of oxides in a litre is implausibly low"
        return InvalidInputError(cause, COMPOSITION)
    return None


def _own_rsd(rsd: float | dict[str, float], layout: Layout, traces: Collection[str]) -> Floats:
    if not isinstance(rsd, dict):
        return np.full(len(layout.analytes), rsd)
    stated: dict[str, float] = {}
    for text, value in rsd.items():
        if text in traces and text not in (*layout.typed, *layout.names):
            continue
        field = f"feed.rsd.{text}"
        name = analyte_name(text, field)
        if name in stated:
            raise InvalidInputError(f"{name} is given twice", field)
        if name not in layout.names and retained_element(name) not in map(
            retained_element, layout.analytes
        ):
            raise InvalidInputError(f"the composition has no {name}", field)
        stated[name] = value
    defaults = zip(layout.analytes, layout.plant_rsd.tolist(), strict=True)
    return np.array([rsd_of(name, stated, default) for name, default in defaults])
