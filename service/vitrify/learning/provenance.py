"""Keeping simulated values out of models that are called measured."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.uncertainty.property_model import Origin

# Wide enough for a copy that was rounded: oxides to 0.1 wt%, and values to three digits.
_SAME_GLASS = 2e-3
_ROUNDING = 5e-3
_LEAST_ROUNDED_ROWS = 5
_LEAST_VERDICTS = 50


class Rows(NamedTuple):
    components: Sequence[str]
    glasses: Floats
    columns: Sequence[Floats]


def combined_origin(origins: Iterable[Origin]) -> Origin:
    """Simulated if any is, and measured only if all are."""
    given = set(origins)
    return (
        "simulated" if "simulated" in given else "published" if "published" in given else "measured"
    )


def copied_row(new: Rows, known: Rows) -> int | None:
    """A row of `new` that repeats a glass of `known` with its value, under whatever heading.

    The glass alone proves nothing: a laboratory may well melt one that was first simulated.
    """
    from scipy.spatial import KDTree

    components = list(dict.fromkeys([*new.components, *known.components]))
    distances, nearest = KDTree(_spread(known, components)).query(
        _spread(new, components), k=[1, 2, 3, 4], p=np.inf, distance_upper_bound=_SAME_GLASS
    )
    rows, ranks = np.nonzero(np.isfinite(distances))  # several, since replicates share a glass
    matches = np.asarray(nearest)[rows, ranks]
    for ours in new.columns:
        for theirs in known.columns:
            row = _copied_value(rows, ours[rows], theirs[matches])
            if row is not None:
                return row
    return None


def _spread(rows: Rows, components: list[str]) -> Floats:
    glasses = np.zeros((len(rows.glasses), len(components)))
    glasses[:, [components.index(name) for name in rows.components]] = rows.glasses
    return glasses


def _copied_value(rows: Integers, ours: Floats, theirs: Floats) -> int | None:
    both = np.isfinite(ours) & np.isfinite(theirs)
    rows, ours, theirs = rows[both], ours[both], theirs[both]
    close = np.isclose(ours, theirs, rtol=_ROUNDING, atol=0)
    if not close.any():
        return None
    # Six digits in common are no accident, even once.
    for pair in np.flatnonzero(np.isclose(ours, theirs, rtol=1e-6, atol=0)):
        if float(f"{ours[pair]:.5g}") != ours[pair] and ours[pair] % 1:
            return int(rows[pair])
    compared, agreeing = len(np.unique(rows)), len(np.unique(rows[close]))
    distinct = np.unique(ours[close])
    if distinct.tolist() == [0, 1]:
        is_copy = agreeing == compared >= _LEAST_VERDICTS
    else:  # whole numbers and a few repeated ones are labels and test conditions
        is_measure = len(distinct) >= _LEAST_ROUNDED_ROWS and (distinct % 1).any()
        is_copy = bool(is_measure) and agreeing >= 0.8 * compared
    return int(rows[close][0]) if is_copy else None
