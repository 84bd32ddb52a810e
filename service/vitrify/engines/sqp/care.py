"""How many rival searches a feed gets, and how soon one that trails is given up."""

from typing import NamedTuple


class Care(NamedTuple):
    starts: int
    """The most optima of other feeds to start from."""
    near: float
    """An optimum is no rival if its feed is this many spacings further off than the nearest."""
    alike: float
    """Nor if every chemical's share of the glass is this close to that of an earlier start."""
    promise: float
    """The objective that a search may yet gain or lose, for each unit of its last step."""
    same_basin: float
    """A search that comes this close to its feed's leader has joined it."""


THOROUGH = Care(starts=8, near=99, alike=0.04, promise=0.2, same_basin=0.02)
BRISK = Care(starts=3, near=2, alike=0.06, promise=0.03, same_basin=0.035)
"""A third of the steps. It loses loading on many plants, so each site tries it before using it."""
