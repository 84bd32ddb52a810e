"""One feed's tree of choices: which branches are open, and how a relaxed recipe is split."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Flags, Floats
from vitrify.formulation.discrete import Discrete

WORTH_A_BRANCH = 1e-4  # 0.01 wt% of loading
WHOLE = 1e-7  # as a share of the glass: a dose this near to an allowed one is taken for it
WAVE = 24


class Branch(NamedTuple):
    low_kg: Floats
    high_kg: Floats
    kept: Flags
    """Chemicals that have been given a hopper."""
    depth: int
    x: Floats
    prices: Floats
    ceiling: float
    """The score of the relaxed recipe `x`: its own once solved, and until then its parent's."""


class Tree:
    def __init__(self, discrete: Discrete, potency: Floats) -> None:
        """`potency` is how far a share of each chemical moves the glass across its range."""
        self._discrete, self._potency = discrete, potency
        self._hoppers = np.inf if discrete.max_chemicals is None else discrete.max_chemicals
        self._bounds_doses = bool(discrete.least_dose_kg.any() or discrete.bag_kg.any())
        self.open: list[Branch] = []
        self.best: Branch | None = None
        self.solved = 0

    def next_wave(self) -> list[Branch]:
        """The deepest branches, which lead to recipes, and those that promise most."""
        waiting = [branch for branch in self.open if self._promises(branch.ceiling)]
        waiting.sort(key=lambda branch: (-branch.depth, -branch.ceiling))
        diving = WAVE if self.best is None else WAVE // 6
        rest = sorted(waiting[diving:], key=lambda branch: -branch.ceiling)
        wave, self.open = waiting[:diving] + rest[: WAVE - diving], rest[WAVE - diving :]
        self.solved += len(wave)
        return wave

    def report(self, solved: Branch, doses_kg: Floats) -> None:
        """Keep a solved branch as a recipe, split it, or give it up."""
        if not self._promises(solved.ceiling, by=0):
            return
        children = self._by_hoppers(solved) or self._by_dose(solved, doses_kg)
        if children:
            self.open += children
        else:
            self.best = solved

    def _promises(self, ceiling: float, by: float = WORTH_A_BRANCH) -> bool:
        return self.best is None or ceiling > self.best.ceiling + by

    def _by_hoppers(self, branch: Branch) -> list[Branch]:
        """Of the largest doses that have no hopper yet, one more than there is room for must go.

        There is a child for each that may be the first to go.
        """
        used = (branch.x > 0) & self._discrete.counted
        if np.count_nonzero(used) <= self._hoppers:
            return []
        waiting = np.flatnonzero(used & ~branch.kept)
        room = int(self._hoppers) - np.count_nonzero(branch.kept)
        return list(self._dropping(branch, waiting[np.argsort(-branch.x[waiting])][: room + 1]))

    def _dropping(self, branch: Branch, chemicals: Iterable[int]) -> Iterator[Branch]:
        kept = branch.kept.copy()
        for chemical in chemicals:
            high_kg = branch.high_kg.copy()
            high_kg[chemical] = 0
            yield self._child(branch, branch.low_kg, high_kg, kept.copy())
            kept[chemical] = True

    def _by_dose(self, branch: Branch, doses_kg: Floats) -> list[Branch]:
        """A dose that is not allowed goes down to the next that is, or up.

        The most potent goes first, since the others can then make up for it.
        """
        if not self._bounds_doses:
            return []
        least_kg, bag_kg = self._discrete.least_dose_kg, self._discrete.bag_kg
        bags = doses_kg / np.where(bag_kg > 0, bag_kg, 1)
        below = np.where(bag_kg > 0, np.floor(bags) * bag_kg, doses_kg) * (doses_kg >= least_kg)
        above = np.maximum(np.where(bag_kg > 0, np.ceil(bags) * bag_kg, doses_kg), least_kg)
        off = np.minimum(doses_kg - below, above - doses_kg) * branch.x / (doses_kg + 1e-300)
        off[(doses_kg <= branch.low_kg) | (doses_kg >= branch.high_kg)] = 0
        chemical = ((off >= WHOLE) * self._potency).argmax()
        if off[chemical] < WHOLE:
            return []
        low_kg, high_kg, kept = branch.low_kg.copy(), branch.high_kg.copy(), branch.kept.copy()
        low_kg[chemical], high_kg[chemical] = above[chemical], below[chemical]
        kept[chemical] = self._discrete.counted[chemical]
        return [
            self._child(branch, branch.low_kg, high_kg, branch.kept),
            self._child(branch, low_kg, branch.high_kg, kept),
        ]

    def _child(self, parent: Branch, low_kg: Floats, high_kg: Floats, kept: Flags) -> Branch:
        if np.count_nonzero(kept) >= self._hoppers:
            high_kg = np.where(kept | ~self._discrete.counted, high_kg, 0)
        return Branch(low_kg, high_kg, kept, parent.depth + 1, *parent[4:])
