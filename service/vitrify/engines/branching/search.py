"""The search through every feed's tree. A feed's answer depends on no other feed.

Branches are solved by local searches, so that their ceilings are well founded, but are no proof.
"""

import time

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.branching.doses import in_terms_of, within
from vitrify.engines.branching.tree import Branch, Tree
from vitrify.engines.solution import Solution
from vitrify.engines.sqp.descent import descend
from vitrify.engines.sqp.starts import atlas_of
from vitrify.formulation.charge import CHEMICALS
from vitrify.formulation.problem import Problem

MOST_BRANCHES = 2000  # for a feed. A count, unlike a clock, gives the same answer every time
OTHER_STARTS = 3
PATIENCE = 5  # times as many, while a feed has no recipe at all


def choose(
    problem: Problem,
    relaxed: Solution,
    deadline: float = np.inf,
    *,
    enough: Floats | None = None,
    most_branches: int = MOST_BRANCHES,
) -> Solution:
    """The best recipes that make the discrete choices, from `relaxed` ones that ignore them.

    With `enough`, a loading for each feed, the first recipe that reaches it will do, and no other.
    """
    assert problem.discrete is not None
    found, size = relaxed.take(np.arange(len(problem))), problem.most.shape[1]
    potency = np.linalg.norm(problem.oxides[:, CHEMICALS] * problem.site.tie_break_scale, axis=2)
    possible = np.flatnonzero(relaxed.is_feasible).tolist()
    trees = {feed: Tree(problem.discrete, potency[feed]) for feed in possible}
    found.shortfall[possible] = 1  # until a branch comes nearer
    feeds, solved = np.array(possible, np.intp), relaxed.take(relaxed.is_feasible)
    nothing = np.zeros(size)
    free = Branch(nothing, nothing + np.inf, nothing > 0, 0, nothing, nothing, np.inf)
    wave, own = [free] * len(trees), problem.take(feeds)
    while wave:
        scores, doses_kg = solved.score(own).tolist(), own.exact_doses_kg(solved.x)
        wanted = solved.is_feasible
        if enough is not None:
            wanted &= own.loading(solved.x) >= enough[feeds]
        for row in np.argsort(scores)[::-1].tolist():
            feed = feeds[row]
            if wanted[row]:
                branch = wave[row]._replace(
                    x=solved.x[row], prices=solved.prices[row], ceiling=scores[row]
                )
                trees[feed].report(branch, doses_kg[row])
            elif not solved.is_feasible[row] and solved.shortfall[row] < found.shortfall[feed]:
                found.shortfall[feed], found.prices[feed] = (
                    solved.shortfall[row],
                    solved.prices[row],
                )

        is_late, wave, owners = time.monotonic() >= deadline, [], []
        for feed, tree in trees.items():
            allowed = most_branches * (PATIENCE if tree.best is None else 1)
            if tree.open and tree.solved < allowed and (enough is None or tree.best is None):
                found.cut_short[feed] = is_late
                branches = [] if is_late else tree.next_wave()
                wave += branches
                owners += [feed] * len(branches)
        if wave:
            feeds = np.array(owners)
            own = problem.take(feeds)
            solved = _solve(own, wave)

    for feed, tree in trees.items():
        if tree.best:
            found.x[feed], found.prices[feed] = tree.best.x, tree.best.prices
            found.shortfall[feed] = 0
        elif tree.open:  # nothing is known either way
            found.shortfall[feed] = np.inf
    return found


def _solve(problem: Problem, wave: list[Branch]) -> Solution:
    """Each branch from its parent's recipe."""
    low_kg, high_kg, _, _, x, _, _ = map(np.array, zip(*wave, strict=True))
    starts = x[:, None]
    # Away from a plant's usual problem, losing a chemical may favour another family of glasses.
    # Bags make too many branches to look for that.
    if not problem.is_plain and problem.discrete and not problem.discrete.bag_kg.any():
        atlas = atlas_of(problem.site)
        others = atlas.starts(problem)[0] if atlas else problem.scattered_starts(OTHER_STARTS)
        starts = np.hstack([starts, others])
    return in_terms_of(problem, descend(within(problem, low_kg, high_kg), starts))
