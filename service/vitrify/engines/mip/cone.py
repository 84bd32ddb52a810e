"""The length of a vector of forms, held from below by linear rows."""

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.mip.programme import Programme, terms

_ALONG = (1.0, 0.93, 0.8, 0.55)
_ACROSS = tuple(sign * ratio for ratio in (0.03, 0.08, 0.16, 0.3, 0.55) for sign in (1, -1))


def write_length(programme: Programme, forms: Floats, near: Floats) -> int:
    """A column that may be as low as |forms · x|, and only a little lower. It is exact at `near`.

    length >= |v| if Σ s <= length and v² <= s · length for each v. Each of these small cones gives
    way to its tangents s >= 2 a v - a² length (Vielma et al., 2017).
    """
    forms = np.linalg.qr(forms).R
    # Turned so that the first axis passes through `near`, where the other entries are then small.
    axes = np.linalg.qr(np.column_stack([forms @ near, np.eye(len(forms))])).Q
    forms = axes.T @ forms
    forms[0] *= np.sign(forms[0] @ near) or 1
    length, shares = programme.variable(), []
    for axis, form in enumerate(forms):
        if np.abs(form).max() > 1e-7 * np.abs(forms).max():
            entry, share = programme.named(terms(form)), programme.variable()
            for ratio in _ACROSS if axis else _ALONG:
                programme.require([(share, 1), (entry, -2 * ratio), (length, ratio**2)])
            shares.append((share, -1.0))
    programme.require([(length, 1), *shares])
    return length
