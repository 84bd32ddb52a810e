"""Refusing figures that cannot be measurements: impossible ones, and codes for "not measured"."""

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.chemistry.units import same_unit
from vitrify.errors import InvalidInputError
from vitrify.learning.columns import figures_of, is_label, listed_lines, name_of, words_of
from vitrify.learning.units import checked_value
from vitrify.tables.cells import quoted
from vitrify.tables.glasses import GlassTable

_CODES = [
    *(float("9" * digits + end) for digits in range(2, 10) for end in ("", ".9", ".99")),
    999.25,
]
_FAR = 3  # times the range of the other values
_LEAST_RATIO = 1.5  # so that a liquidus of 999 stands beside others of 900 to 920
_LEAST_OTHERS = 5
_SCATTER_ABOUT_ZERO = 0.5  # wt%: noise takes a small share under zero, as in the starter's table
# Such a column may be negative, or large, whatever its unit.
_DERIVED = {"log", "ln", "lg", "delta", "change", "difference", "bias", "residual", "error"}


def require_all_plausible(table: GlassTable) -> None:
    """Of every column that can be a target, when a table is added."""
    for heading in table.headings:
        if table.headings.count(heading) == 1:
            require_plausible(table, heading, None)


def require_plausible(table: GlassTable, column: str, unit: str | None) -> None:
    """Refuse the column's impossible values and missing-value codes, with their lines.

    `unit` is used if the heading has none. Text, ids and running numbers pass.
    """
    values = figures_of(table, column)
    if values is None or np.isnan(values).all() or (is_label(table, column) and not unit):
        return
    is_derived = _DERIVED.intersection(words_of(name_of(table, column)))
    unit = None if is_derived else table.unit(column) or unit
    is_code = _codes(values)
    if is_code.any():
        is_code &= table.bounds(column) == 0  # `>999` is the end of a range
    is_impossible = _impossible(values, unit) & ~is_code if unit else np.zeros(len(values), bool)
    faults = [
        f"{listed_lines(table, np.flatnonzero(rows))}: {_some(values[rows])} {fault}"
        for rows, fault in (
            (is_code, "looks like a code for a missing value"),
            (is_impossible, f"is impossible in {unit}"),
        )
        if rows.any()
    ]
    if faults:
        advice = "Correct each cell, or leave it blank if nothing was measured, or --ignore it"
        raise InvalidInputError(f"{'; '.join(faults)}. {advice}", f"column {quoted(column)}")


def _codes(values: Floats) -> Flags:
    """Nines that lie far outside the other values, or are the only negative ones."""
    is_nines = np.isin(np.abs(values), _CODES)
    others = values[~is_nines & ~np.isnan(values)]
    is_far = (values < 0) & (others >= 0).all()
    if len(others) >= _LEAST_OTHERS:
        gap = np.maximum(values - others.max(), others.min() - values)
        is_large = np.abs(values) > _LEAST_RATIO * np.abs(others).max()
        is_far |= is_large & (gap > _FAR * np.ptp(others))
    codes: Flags = is_nines & is_far
    return codes


def _impossible(values: Floats, unit: str) -> Flags:
    """What is possible is one range, so only the values at either end need be tried."""
    if same_unit(unit, "wt%"):
        values = np.where((values < 0) & (values > -_SCATTER_ABOUT_ZERO), 0, values)
    distinct, found = np.unique(values[~np.isnan(values)]).tolist(), []
    for from_an_end in (distinct, distinct[::-1]):
        for value in from_an_end:
            try:
                checked_value(value, None, unit, "linear", "")
                break
            except InvalidInputError:
                found.append(value)
    return np.isin(values, found)


def _some(values: Floats) -> str:
    distinct = [f"{value:g}" for value in np.unique(values)]
    return " or ".join(distinct) if len(distinct) < 4 else f"{distinct[0]} to {distinct[-1]}"
