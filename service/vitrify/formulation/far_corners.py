"""The other corners from which the check sets out, when a bounded error is large.

Over a wide error a margin is curved, so its slope at one end may not point to the worst corner. A
glass can be unusual both with all the lithium that may be there, and with none.
"""

from dataclasses import replace

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.formulation.charge import WASTE_AND_HEEL, Charge
from vitrify.formulation.site import Site

_MOST_ERRORS = 5  # the smaller ones follow the slope, from each corner of these
_LARGE = 0.005  # of the range of the training glasses; below it, curvature is within the cushions


def far_corners(
    site: Site, charge: Charge, amounts_kg: Floats, glass_mass_kg: Floats
) -> tuple[Integers, Charge] | None:
    """The row of each corner's feed, and its charge, with the errors that lead back from there."""
    if charge.bounded_errors is None:
        return None
    moves = charge.bounded_shifts_kg(amounts_kg) * site.tie_break_scale
    sizes = np.linalg.norm(moves, axis=2) / glass_mass_kg[:, None]
    ranks = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1)
    is_large = (sizes > _LARGE) & (ranks < _MOST_ERRORS)
    # Corner k of a feed takes the errors whose ranks are the bits of k.
    rows, corners = np.nonzero(np.arange(1, 2**_MOST_ERRORS) < 2 ** is_large.sum(axis=1)[:, None])
    if not rows.size:
        return None
    is_taken = (corners[:, None] + 1) >> np.minimum(ranks[rows], _MOST_ERRORS) & 1
    there, errors = charge.take(rows), charge.bounded_errors[rows]
    taken = errors * is_taken[:, None, :, None]
    there.sources[:, WASTE_AND_HEEL] += taken.sum(axis=2)
    return rows, replace(there, bounded_errors=errors - 2 * taken)
