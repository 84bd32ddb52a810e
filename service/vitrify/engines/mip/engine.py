"""Engine `mip`: find a recipe that passes the check, then bound how much better any could be."""

import time
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.engines.mip.descent import Descent
from vitrify.engines.mip.judging import Candidate
from vitrify.engines.mip.networks import ReluFormulation
from vitrify.engines.mip.programme import EmptyRegionError, OutOfTimeError
from vitrify.engines.mip.relaxation import relax
from vitrify.engines.solution import TOLERATED_SHORTFALL, Effort, Solution
from vitrify.formulation.problem import Problem

GAP = 5e-4  # of loading: the search ends once no recipe can be better by more
CLOSE = 0.005  # a relative gap that is not worth another pass
STRIDE, MOST_STRIDES = 0.01, 8  # wider local searches, for as long as they gain
FAR_SD = 3
MOST_PASSES = 3
BOUNDING_SHARE = 0.85  # of the time left; the rest is for the recipe that the bound points to


def solve(
    problem: Problem,
    guess: Solution,
    deadline: float,
    *,
    relu: ReluFormulation = "big-m",
    effort: Effort = "full",
    least_loading: float = 0,
) -> Solution:
    """A feed at a time, each with an equal share of the time left until `deadline`.

    That is on `time.monotonic`. An answer that was not `cut_short` does not depend on it.
    With less than full `effort`, only a recipe of `least_loading` or more ends the search early.
    """
    best = Solution.failed(problem)
    for row in np.arange(len(problem))[:, None]:
        own, now = problem.take(row), time.monotonic()
        start = guess.x[row] if np.isfinite(guess.shortfall[row]) else own.scattered_starts(1)[0]
        until = now + (deadline - now) / (len(problem) - row[0])
        search = _Search(own, start[0], relu, until, effort, least_loading)
        try:
            search.run()
        except OutOfTimeError:
            search.cut_short = True
        best.put(row, search.solution())
    return best


class _Search:
    def __init__(
        self,
        problem: Problem,
        x: Floats,
        relu: ReluFormulation,
        deadline: float,
        effort: Effort,
        least_loading: float,
    ) -> None:
        self.problem, self.relu, self.deadline, self.effort = problem, relu, deadline, effort
        self.least_loading = least_loading
        self.descent = Descent(problem, relu, deadline)
        self.best = self.descent.judge(x)
        self.bound, self.cut_short = np.inf, False
        """On the loading."""

    def run(self) -> None:
        self._follow(self.descent.settle(self._follow(self.descent.sketch(self.best.x))))
        for _ in range(MOST_STRIDES):
            before = self.best.score
            self._follow(self.descent.settle(self.best.x, STRIDE))
            if self.best.shortfall or not self.best.score > before + 2 * GAP:
                break
        if self.effort != "full" and self._has_recipe():
            return
        # A limit that is far away is left out of the bound, until the best point breaks it.
        site = self.problem.site
        written = (self.best.margins < FAR_SD * np.array(site.give))[: site.chance_row]
        for _ in range(MOST_PASSES):
            before = self.best.score
            if (x := self._bound(np.flatnonzero(written))) is None:
                return
            broken = ~written & (self.descent.judge(x).margins[: len(written)] < 0)
            self._follow(self.descent.settle(x))
            is_close = not self.best.shortfall and self.bound < (1 + CLOSE) * self.best.score
            if self.cut_short or is_close or not (broken.any() or self.best.score > before + GAP):
                return
            written |= broken

    def _bound(self, rows: Integers) -> Floats | None:
        """Lower the bound, and return a point that may be better than the best recipe."""
        near, now = self.best.x, time.monotonic()
        problem = self.problem.priced_at(near[None])
        origin, floor = float(problem.loading(0 * near[None])[0]), -np.inf
        if not self.best.shortfall:
            floor = problem.objective[0] @ near + GAP
        is_loading = np.allclose(problem.objective, problem.shares_slope @ problem.waste_share[0])
        until, x = now + BOUNDING_SHARE * (self.deadline - now), None
        with suppress(OutOfTimeError):
            for relaxed in relax(problem, near, rows, floor, GAP, self.relu, until):
                x = relaxed.x
                if is_loading:
                    self.bound = min(self.bound, origin + max(relaxed.bound, floor))
        self.cut_short = time.monotonic() >= until
        return x

    def _follow(self, candidates: Iterable[Candidate]) -> Floats:
        """Keep the best, and return the last."""
        x, remaining = self.best.x, iter(candidates)
        with suppress(EmptyRegionError):
            while not (self.effort == "any" and self._has_recipe()):
                if (candidate := next(remaining, None)) is None:
                    break
                x = candidate.x
                if candidate.beats(self.best):
                    self.best = candidate
        return x

    def _has_recipe(self) -> bool:
        loading = self.problem.loading(self.best.x[None])[0]
        return bool(not self.best.shortfall and loading >= self.least_loading)

    def solution(self) -> Solution:
        (x, _, broken, shortfall, _), found = self.best, Solution.failed(self.problem)
        found.x[0], found.cut_short[0] = x, self.cut_short
        if not shortfall:
            found.shortfall[0] = 0
            found.bound[0] = self.bound if np.isfinite(self.bound) else np.nan
        elif self.bound == -np.inf or (self.bound == np.inf and not self.cut_short):
            # Under a finite bound a recipe may exist, so to find none is a failure.
            found.shortfall[0] = max(shortfall, 2 * TOLERATED_SHORTFALL)
            found.prices[0] = broken
        return found
