"""The log-odds of meeting several limits at once, held from above by linear rows."""

import numpy as np

from vitrify.engines.mip.programme import Programme, Terms

_LOG_SHARES = np.append(np.arange(0, -3, -0.25), [-3.0, -3.5, -4, -5, -6]).tolist()
_SUREST = 100.0
PAST_COUNTING = 2 - _LOG_SHARES[-1]
"""A limit whose log-odds are this far above those of all has no share in the odds against."""
_STEPS = (0.4, 0.7, 0.9)  # of the best recipe's quotient, near which a bound must be tight


def write_log_odds(programme: Programme, each: list[Terms]) -> int:
    """A column that may be as high as those log-odds, and only a little higher.

    The odds against all are at least the sum of the odds against each: Σ exp(all - each) <= 1.
    Each of these shares gives way to its tangents.
    """
    whole, shares = programme.variable(-np.inf, _SUREST), []
    for own in each:
        column, share = programme.named(own), programme.variable()
        for at in _LOG_SHARES:
            programme.require([(share, np.exp(-at)), (column, 1), (whole, -1)], 1 - at)
        shares.append((share, -1.0))
    programme.require([(programme.one, 1), *shares])
    return whole


def write_quotient(
    programme: Programme, margin: Terms, widths: tuple[float, float], near: float, enough: float
) -> int:
    """A column that may be as high as margin / half width, up to what is `enough`.

    The half width is the last term of `margin`, and lies between the `widths`. Past a step s, the
    product q · width is at least q · least + s · (width - least), and a switch says which are past.
    """
    (least, widest), width, one = widths, margin[-1][0], programme.one
    quotient = programme.variable(-np.inf, enough)
    programme.require([*margin, (quotient, -least)])
    for step in (share * min(near, enough) for share in _STEPS if min(near, enough) > 0):
        is_past, ease = programme.variable(0, 1, whole=True), step * max(widest - least, 0)
        programme.require([(one, step), (is_past, enough - step), (quotient, -1)])
        lost = [(width, -step), (one, step * least + ease), (is_past, -ease)]
        programme.require([*margin, (quotient, -least), *lost])
    return quotient
