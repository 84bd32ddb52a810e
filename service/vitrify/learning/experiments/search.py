"""Picking glasses one after another, each the best that differs from those before it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.learning.experiments.candidates import Candidates, spans
from vitrify.learning.experiments.entropy import Entropy
from vitrify.learning.experiments.frontier import Frontier
from vitrify.learning.experiments.lagrangian import LagrangianImprovement, LagrangianMean
from vitrify.learning.experiments.loading_gain import LoadingGain
from vitrify.learning.experiments.region import Region
from vitrify.learning.experiments.request import MethodName

APART = 0.1  # any two picks differ by this share of its range in some component
POOL = 1000
_FIRST_STEP, _REFINING_STEPS = 0.6, (0.4, 0.2)  # in widths of the range
_LEADERS, _OFFSPRING = 6, 60


class Method(Protocol):
    def score(self, candidates: Candidates) -> Floats:
        """Higher is better."""

    def note(self, pick: Candidates) -> None:
        """This glass will be melted."""


METHODS: dict[MethodName, Callable[[Frontier, Candidates, np.random.Generator], Method]] = {
    "loading_gain": LoadingGain,
    "lagrangian_mean": LagrangianMean,
    "lagrangian_ei": LagrangianImprovement,
    "entropy": Entropy,
}


def pick_glasses(
    frontier: Frontier, name: MethodName, count: int, seed: int, report: Callable[[int], object]
) -> list[Candidates]:
    """One glass each, best first. Fewer than `count` if no more differ enough."""
    rng, span = np.random.default_rng(seed), spans(frontier.problem.site)
    region = Region(frontier, rng)
    pool = region.around(frontier.recipes, POOL + 4 * len(frontier.recipes), _FIRST_STEP)
    if pool is None:
        return []
    method = None if name == "random" else METHODS[name](frontier, pool, rng)
    if method is None:
        pool = region.uniform(pool, 4 * count)
    picks: list[Candidates] = []

    def differs(candidates: Candidates, others: list[Candidates]) -> Flags:
        apart = np.ones(len(candidates), bool)
        for other in others:
            apart &= (np.abs(candidates.glass - other.glass) / span).max(axis=1) >= APART
        return apart

    while len(picks) < count and len(pool):
        report(len(picks))
        best = 0
        if method:
            scores = method.score(pool)
            for step in _REFINING_STEPS:
                near = region.around(pool.take(np.argsort(-scores)[:_LEADERS]), _OFFSPRING, step)
                if near and (near := near.take(differs(near, picks))):
                    pool, scores = pool.joined(near), np.append(scores, method.score(near))
            best = int(scores.argmax())
            method.note(pool.take(np.array([best])))
        picks.append(pool.take(np.array([best])))
        pool = pool.take(differs(pool, picks[-1:]))
    return picks
