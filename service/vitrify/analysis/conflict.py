"""The fewest limits that cannot all be met."""

from dataclasses import replace
from itertools import combinations, compress
from math import comb

import numpy as np

from vitrify.analysis.case import Case, loading_margins
from vitrify.arrays import Flags
from vitrify.formulation.limits import LEAST_LOADING, RANGE

Limits = tuple[str, ...]
MOST_SUBSETS = 130


def smallest_conflict(case: Case) -> Limits | None:
    """For a feed with no recipe. No limit of the set can be spared.

    The models' range counts as one limit while a property is involved, because a model says
    nothing outside it. Every smaller set is tried too, unless there are over `MOST_SUBSETS`.
    None if there is a recipe after all, which another engine did not find.
    """
    names, discrete = case.problem.limit_names, case.problem.discrete
    choices = discrete.applied(case.site) if discrete and not _conflicts(case, [names])[0] else ()
    names = (*names, *choices)
    if not _conflicts(case, [names])[0]:
        return None
    linear = names[len(case.site.property_limits.names) :]
    if _conflicts(case, [linear])[0]:
        candidates = linear
    else:
        candidates = (RANGE, *(name for name in names if not name.startswith(f"{RANGE}.")))
    # The limits at which the search stopped are, as a rule, enough.
    priced = {
        *compress(names, (case.solution if choices else case.relaxed).prices[0] > 0),
        *choices,
    }
    stuck = tuple(name for name in candidates if name in {*priced, RANGE, LEAST_LOADING})
    found = _irreducible(case, stuck if _conflicts(case, [stuck])[0] else candidates)
    while len(found) > 1 and comb(len(candidates), len(found) - 1) <= MOST_SUBSETS:
        smaller = list(combinations(candidates, len(found) - 1))
        conflicting = np.flatnonzero(_conflicts(case, smaller))
        if not conflicting.size:
            break
        found = _irreducible(case, smaller[conflicting[0]])
    return found


def _irreducible(case: Case, limits: Limits) -> Limits:
    """Drop limits one at a time, while the rest still conflict."""
    doubted = list(limits)
    while doubted:
        without = [tuple(name for name in limits if name != dropped) for dropped in doubted]
        spare = np.flatnonzero(_conflicts(case, without))
        if not spare.size:
            break
        limits, doubted = without[spare[0]], [doubted[index] for index in spare[1:]]
    return limits


def _conflicts(case: Case, subsets: list[Limits]) -> Flags:
    """Whether each set of limits, alone, leaves no recipe."""
    problem = case.problem.take(np.zeros(len(subsets), np.intp))
    kept = np.array(
        [
            [name in subset or name.split(".")[0] in subset for name in problem.limit_names]
            for subset in subsets
        ]
    )
    least = np.where(kept[:, -1], case.demands.min_waste_loading, 0)
    kept[:, -1] = True  # some waste must remain
    relaxed = replace(problem, slack=np.where(kept, problem.slack, np.inf), is_plain=False)
    if (discrete := problem.discrete) is None:
        return loading_margins(relaxed, least) < 0
    applied, conflicts = discrete.applied(case.site), np.zeros(len(subsets), bool)
    choices = [tuple(name for name in applied if name in subset) for subset in subsets]
    for own in set(choices):
        rows = np.flatnonzero([other == own for other in choices])
        alike = replace(relaxed.take(rows), discrete=discrete.keeping(case.site, own))
        conflicts[rows] = loading_margins(alike, least[rows]) < 0
    return conflicts
