"""The fewest limits that cannot all be met."""

import time
from dataclasses import replace
from itertools import combinations, compress
from math import comb

import numpy as np

from vitrify.analysis.case import Case, loading_margins
from vitrify.arrays import Flags
from vitrify.engines import smooth
from vitrify.formulation.limits import LEAST_LOADING, RANGE
from vitrify.formulation.problem import Problem

Limits = tuple[str, ...]
MOST_SUBSETS = 130
HEADROOM = 3  # one set of limits can take this many times as long as another


def smallest_conflict(case: Case, deadline: float = np.inf, solve_s: float = 0) -> Limits | None:
    """For a feed with no recipe. No limit of the set can be spared.

    The models' range counts as one limit while a property is involved, because a model says
    nothing outside it. Smaller sets are tried too, of each size that has at most `MOST_SUBSETS`.
    None if there is a recipe after all, which another engine did not find, or if the search would
    pass the `deadline`. `solve_s` is how long one solve of this case is known to take.
    """
    try:
        return _search(case, _Trials(case, deadline, solve_s))
    except TimeoutError:
        return None


def _search(case: Case, trials: "_Trials") -> Limits | None:
    names, discrete = case.problem.limit_names, case.problem.discrete
    choices = discrete.applied(case.site) if discrete and not trials.conflict([names])[0] else ()
    names = (*names, *choices)
    if not trials.conflict([names])[0]:
        return None
    without_properties = names[len(case.site.property_limits.names) :]
    if trials.conflict([without_properties])[0]:
        candidates = without_properties
    else:
        candidates = (RANGE, *(name for name in names if not name.startswith(f"{RANGE}.")))
    # The limits at which the search stopped are, as a rule, enough.
    problem = _keeping(case.problem, [candidates])
    problem = problem if choices else replace(problem, discrete=None)
    priced = {*compress(names, smooth.solve(problem, trials.deadline).prices[0] > 0), *choices}
    stuck = tuple(name for name in candidates if name in {*priced, RANGE, LEAST_LOADING})
    found = _irreducible(trials, stuck if trials.conflict([stuck])[0] else candidates)
    sizes = [size for size in range(1, len(found)) if comb(len(candidates), size) <= MOST_SUBSETS]
    while sizes := [size for size in sizes if size < len(found)]:
        smaller = list(combinations(candidates, sizes[-1]))
        conflicting = np.flatnonzero(trials.conflict(smaller))
        if not conflicting.size:
            break
        found = _irreducible(trials, smaller[conflicting[0]])
    return found


def _irreducible(trials: "_Trials", limits: Limits) -> Limits:
    """Drop limits one at a time, while the rest still conflict."""
    doubted = list(limits)
    while doubted:
        without = [tuple(name for name in limits if name != dropped) for dropped in doubted]
        spare = np.flatnonzero(trials.conflict(without))
        if not spare.size:
            break
        limits, doubted = without[spare[0]], [doubted[index] for index in spare[1:]]
    return limits


class _Trials:
    """Solves in lock step, which cannot be interrupted, so never more at once than time allows."""

    def __init__(self, case: Case, deadline: float, solve_s: float) -> None:
        self.case, self.deadline, self._solve_s = case, deadline, solve_s

    def conflict(self, subsets: list[Limits]) -> Flags:
        """Whether each set of limits, alone, leaves no recipe. Raises `TimeoutError`."""
        found: list[bool] = []
        while len(found) < len(subsets):
            started = time.monotonic()
            affordable = (self.deadline - started) / (HEADROOM * self._solve_s + 1e-9)
            if affordable < 1:
                raise TimeoutError
            group = subsets[len(found) :][: int(min(affordable, len(subsets)))]
            found += _conflicts(self.case, group, self.deadline).tolist()
            if (now := time.monotonic()) > self.deadline:  # the branching may have been cut short
                raise TimeoutError
            self._solve_s = max((now - started) / len(group), self._solve_s / 2)
        return np.array(found)


def _keeping(problem: Problem, subsets: list[Limits]) -> Problem:
    """A row for each subset, with no other limits but the last: some waste must remain."""
    names = [
        (name, RANGE if name.startswith(f"{RANGE}.") else name) for name in problem.limit_names
    ]
    kept = np.array([[not own.isdisjoint(name) for name in names] for own in map(set, subsets)])
    kept[:, -1] = True
    return problem.take(np.zeros(len(subsets), np.intp)).eased(np.where(kept, 0, np.inf))


def _conflicts(case: Case, subsets: list[Limits], deadline: float) -> Flags:
    relaxed = _keeping(case.problem, subsets)
    least = np.array([case.demands.min_waste_loading * (LEAST_LOADING in own) for own in subsets])
    if (discrete := relaxed.discrete) is None:
        return loading_margins(relaxed, least) < 0
    applied, conflicts = discrete.applied(case.site), np.zeros(len(subsets), bool)
    choices = [tuple(name for name in applied if name in subset) for subset in subsets]
    for own in set(choices):
        rows = np.flatnonzero([other == own for other in choices])
        alike = replace(relaxed.take(rows), discrete=discrete.keeping(case.site, own))
        conflicts[rows] = loading_margins(alike, least[rows], deadline) < 0
    return conflicts
