"""The log-odds of meeting several limits at once, held from above by linear rows."""

import numpy as np

from vitrify.engines.mip.programme import Programme, Terms

_LOG_SHARES = np.append(np.arange(0, -3, -0.25), [-3.0, -3.5, -4, -5, -6]).tolist()
_SUREST = 100.0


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
